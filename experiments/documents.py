"""Measure the translation of PO and XLIFF documents.

    python experiments/documents.py structure FOLDER... [--schema XSD]... [--model MODEL]
    python experiments/documents.py catalogue MODEL FILE.po
    python experiments/documents.py time MODEL FILE.po [--entries 10000]

`structure` empties every document under the folders and fills it with its own source text, then
with that text's words and codes in reverse. `catalogue` empties and translates one, for msgfmt to
judge. `time` gives the CPU time of documents made from a catalogue's messages.
"""

import argparse
import codecs
import logging
import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from xml.sax.saxutils import escape

import polib
from lxml import etree

import dsmt
from dsmt.core.files import read_blocks
from dsmt.formats.documents import format_of, translate_document
from dsmt.formats.filling import Translate
from dsmt.formats.po import translate_po
from dsmt.formats.xliff import translate_xliff

_MSGSTR = re.compile(rb'(?m)^(msgstr(?:\[\d\])?)\s*".*"(?:\s*\n[ \t]*".*")*')
_FUZZY = re.compile(rb"(?m)^#, fuzzy\r?\n|(?<=^#,) fuzzy,")
_MARKS = ("state", "subState", "conf", "origin", "origin-system", "percent")
_PARSER = etree.XMLParser(resolve_entities="internal", no_network=True)


def identity(texts: Sequence[str]) -> list[Any]:
    return [SimpleNamespace(text=text, from_memory=False) for text in texts]


def reversal(texts: Sequence[str]) -> list[Any]:
    return identity(["".join(re.split(r"(<[^<>]*>|\s)", text)[::-1]) for text in texts])


def emptied_po(data: bytes) -> bytes:
    def empty(match: re.Match[bytes]) -> bytes:
        return match[0] if b"Content-Type:" in match[0] else match[1] + b' ""'

    return _MSGSTR.sub(empty, data)


def emptied_xliff(data: bytes) -> Any:
    """The tree without its targets and their states."""
    root = etree.fromstring(data, _PARSER)
    for holder in root.iter("{*}trans-unit", "{*}segment", "{*}ignorable", "{*}seg"):
        for target in holder.findall("{*}target"):
            holder.remove(target)
        for name in (*_MARKS, "approved", "locked"):
            holder.attrib.pop(name, None)
        for child in holder if holder.find("{*}source") is not None else ():
            child.tail = None
    return root


def msgfmt(data: bytes, *options: str) -> subprocess.CompletedProcess[bytes]:
    command = ["msgfmt", "--use-fuzzy", "--statistics", *options, "-o", "-", "-"]
    return subprocess.run(command, input=data, capture_output=True, env={"LC_ALL": "C"})


def check_po(changing: Translate, data: bytes, counts: Counter[str]) -> bool:
    if data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE)):  # which msgfmt cannot read
        data = data.decode("utf-16").encode()
    empty = emptied_po(data)
    filled, other = (translate_po(empty, each, "") for each in (identity, changing))
    # Undoing the filling gives the source again, but for a template's charset and new plural forms.
    first, second = (
        re.sub(rb'charset=\S+|msgstr\[[1-9]\] ""\r?\n?', b"", _FUZZY.sub(b"", emptied_po(each)))
        for each in (empty, filled)
    )
    is_kept = first == second
    if msgfmt(empty, "--check-format").returncode == 0:
        counts["PO: accepted by msgfmt"] += 1
        results = [msgfmt(each, "--check-format") for each in (filled, other)]
        is_kept &= all(x.returncode == 0 and b"untranslated" not in x.stderr for x in results)
        for entry in polib.mofile(results[0].stdout) if results[0].stdout else ():
            counts["PO: messages"] += 1
            forms = set(entry.msgstr_plural.values()) or {entry.msgstr}
            is_kept &= forms <= {entry.msgid, entry.msgid_plural}
    return is_kept


def check_xliff(changing: Translate, schemas: list[Any], data: bytes, counts: Counter[str]) -> bool:
    original = etree.fromstring(data, _PARSER)
    bare, is_kept = emptied_xliff(data), True
    stated = original.xpath("//@target-language | //@trgLang")
    language = stated[0] if stated else "de"
    for source in (data, etree.tostring(bare, encoding="utf-8")):
        tree = etree.fromstring(source, _PARSER)
        valid_by = [schema for schema in schemas if schema.validate(tree)]
        counts["XLIFF: valid by a schema"] += bool(valid_by) and source is data
        for translate in (changing, identity):
            result = translate_xliff(source, translate, "", language=language)
            root = etree.fromstring(result, _PARSER)
            is_kept &= all(schema.validate(root) for schema in valid_by)
            is_kept &= _shape(emptied_xliff(result), True) == _shape(bare, True)
    for target in root.xpath("//*[local-name()='trans-unit' or local-name()='segment']/*"):
        if etree.QName(target).localname == "target":
            counts["XLIFF: targets"] += 1
            counts["XLIFF: inline elements"] += len(target.findall(".//*"))
            is_kept &= _content(target) == _content(target.getprevious())
    return is_kept


def _shape(element: Any, any_language: bool = False) -> list[Any]:
    ignored = ("target-language", "trgLang") * any_language
    return [
        (
            node.tag,
            node.text or "",
            node.tail or "",
            len(node),
            {name: value for name, value in node.items() if name not in ignored},
        )
        for node in element.iter()
    ]


def _content(element: Any) -> list[Any]:
    element = deepcopy(element)
    etree.strip_tags(element, etree.Comment, etree.ProcessingInstruction)
    return [element.text or "", *_shape(element)[1:]]


def structure(arguments: argparse.Namespace) -> None:
    schemas = [etree.XMLSchema(file=path) for path in arguments.schema]
    changing = dsmt.load(arguments.model).translate_all if arguments.model else reversal
    checks = {"PO": partial(check_po, changing), "XLIFF": partial(check_xliff, changing, schemas)}
    counts, seen = Counter[str](), set()
    for path in sorted(path for folder in arguments.folders for path in Path(folder).rglob("*")):
        kind = {".po": "PO", ".pot": "PO"}.get(path.suffix, "XLIFF")
        is_document = path.suffix in (".po", ".pot", ".xlf", ".xliff", ".sdlxliff")
        if not (is_document and path.is_file()) or (data := path.read_bytes()) in seen:
            continue
        seen.add(data)
        try:
            outcome, detail = "kept" if checks[kind](data, counts) else "changed", ""
        except dsmt.DsmtError as error:
            outcome, detail = "refused", str(error)
        except (etree.XMLSyntaxError, OSError) as error:
            outcome, detail = "unreadable to this check", str(error)
        counts[f"{kind}: files {outcome}"] += 1
        if outcome != "kept":
            print(outcome, path, detail)
    for label, count in sorted(counts.items()):
        print(f"{label:<40}{count:9,}")


def catalogue(arguments: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "new.po"), Path(folder, "filled.po")
        source.write_bytes(emptied_po(b"".join(read_blocks(arguments.file))))
        dsmt.translate(arguments.model, source, output)
        for path in (source, output):
            result = msgfmt(path.read_bytes(), "-c")
            print(
                f"{path.name}: status {result.returncode}: {result.stderr.decode()}",
                end="",
            )


def _cpu_time(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def _documents(lines: list[str], folder: Path) -> list[Path]:
    """A catalogue and an XLIFF file with these sources."""
    po, xliff = folder / "a.po", folder / "a.xlf"
    flags = ["c-format"]
    entries = (polib.POEntry(msgid=line, flags=flags * ("%" in line)) for line in lines)
    po.write_text("\n".join(map(str, entries)), "utf-8")
    units = "\n".join(
        f'<trans-unit id="{number}"><source>{escape(line)}</source></trans-unit>'
        for number, line in enumerate(lines)
    )
    xliff.write_text(f"<xliff><file><body>{units}</body></file></xliff>", "utf-8")
    return [po, xliff]


def timing(arguments: argparse.Namespace) -> None:
    parsed = polib.pofile(b"".join(read_blocks(arguments.file)).decode())
    messages = list(dict.fromkeys(" ".join(entry.msgid.split()) for entry in parsed))
    translator = dsmt.load(arguments.model, memory=arguments.memory)
    dsmt.translate(translator, messages[-100:], jobs=1)  # loads the kernels
    print(f"{'entries':>8} {'input':<6} {'CPU s':>8} {'/ lines':>8} {'without translating':>20}")
    with tempfile.TemporaryDirectory() as name:
        for step in (10, 1):
            lines = messages[: arguments.entries : step]
            plain = Path(name, "a.txt")
            plain.write_text("\n".join(lines) + "\n", "utf-8")
            times = []
            for path in (plain, *_documents(lines, Path(name))):
                work = partial(dsmt.translate, translator, path, Path(name, "out"))
                times.append(_cpu_time(partial(work, jobs=1, overwrite=True)))
                own = partial(translate_document, path, format_of(path, None), identity)
                print(
                    f"{len(lines):8,} {path.suffix:<6}",
                    f"{times[-1]:8.2f} {times[-1] / times[0]:8.2f}",
                    f"{_cpu_time(own):20.2f}" if path != plain else "",
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("structure")
    command.add_argument("folders", nargs="+")
    command.add_argument("--schema", action="append", default=[])
    command.add_argument("--model", help="translate with this, instead of reversing")
    command.set_defaults(run=structure)
    for name, run in (("catalogue", catalogue), ("time", timing)):
        command = commands.add_parser(name)
        command.add_argument("model")
        command.add_argument("file")
        command.set_defaults(run=run)
    command.add_argument("--entries", type=int, default=10_000)
    command.add_argument("--memory", action="store_true", help="the worst case, if all are hits")
    arguments = parser.parse_args()
    logging.disable()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
