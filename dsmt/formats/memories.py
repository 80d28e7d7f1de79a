"""Sentence pairs from translators' files: TMX, XLIFF 1.2 and 2, and gettext's PO.

A unit that is not translated, or only provisionally, comes with a blank side. Formatting codes
inside a segment are dropped, and the text that they format is kept.
"""

from collections.abc import Iterator
from typing import Any

from dsmt.core.errors import DsmtError
from dsmt.core.files import PathLike, display_name, read_blocks, read_lines
from dsmt.formats.input_settings import InputSettings, Pair, match_language

Element = Any  # of lxml

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_CODES = {"bpt", "ept", "it", "ph", "ut"}  # elements that hold the original document's markup
_UNTRANSLATED = {"new", "needs-translation"}
_MAX_UNIT_BYTES = 16 << 20


def read_tmx(path: PathLike, settings: InputSettings) -> Iterator[Pair]:
    languages, declared = settings.languages, ""
    seen: dict[str, None] = {}  # language codes, in order
    for element in _elements(path, "tmx", "header", "tu"):
        if _tag(element) == "header":
            declared = element.get("srclang", "")
            continue
        segments = {
            variant.get(_XML_LANG) or variant.get("lang", ""): _text(variant.find("{*}seg"))
            for variant in element.iterfind("{*}tuv")
        }
        codes = list(segments)
        if not seen.keys() >= segments.keys():
            seen |= dict.fromkeys(codes)
            if not settings.languages and len(seen) > 1:
                languages = _direction(list(seen), element.get("srclang") or declared, path)
        source, target = (match_language(code, codes) for code in languages or ("", ""))
        yield segments.get(source, ""), segments.get(target, "")
    if seen and not all(match_language(code, list(seen)) for code in languages or ()):
        raise _which_languages(path, list(seen))


def read_xliff(path: PathLike, settings: InputSettings) -> Iterator[Pair]:
    seen: dict[Pair, int] = {}  # each pair of languages, and which way round it is wanted
    for unit in _elements(path, "xliff", "trans-unit", "segment"):
        languages = (
            _inherited(unit, "source-language", "srcLang"),
            _inherited(unit, "target-language", "trgLang"),
        )
        if languages not in seen:
            seen[languages] = _order(languages, settings.languages)
            if len(seen) > 1 and not settings.languages:
                raise _which_languages(path, [code for pair in seen for code in pair])
        source, target = unit.find("{*}source"), unit.find("{*}target")
        is_done = target is not None and target.get("state") not in _UNTRANSLATED
        if seen[languages] and unit.get("restype") != "x-gettext-domain-header":
            pair = _text(source), _text(target) if is_done else ""
            yield pair if seen[languages] > 0 else (pair[1], pair[0])
    if seen and not any(seen.values()):
        raise _which_languages(path, [code for pair in seen for code in pair])


def read_po(path: PathLike, settings: InputSettings) -> Iterator[Pair]:
    import polib

    name = display_name(path)
    # polib would end a line at any of Unicode's separators, and open a text that names a file.
    lines = (" ".join(line.splitlines()) for line in read_lines(path, settings.encoding))
    try:
        catalogue = polib.pofile("\n".join(lines) + "\n", encoding="utf-8")
    except (OSError, ValueError, IndexError) as error:
        raise DsmtError(f"{name}: not a valid PO file. {error}") from None
    languages = (
        catalogue.metadata.get("X-Source-Language", ""),
        catalogue.metadata.get("Language", ""),
    )
    order = _order(languages, settings.languages)
    if not order:
        raise _which_languages(path, list(languages))
    for entry in catalogue:
        pairs = [(entry.msgid, entry.msgstr)]
        if forms := entry.msgstr_plural:
            pairs = [(entry.msgid, forms.get(0, "")), (entry.msgid_plural, forms[max(forms)])]
        for source, target in [] if entry.obsolete else pairs:
            target = "" if entry.fuzzy else target
            yield (source, target) if order > 0 else (target, source)


def _elements(path: PathLike, root: str, *tags: str) -> Iterator[Element]:
    """Each element with one of `tags`, which is forgotten once the next is asked for."""
    from lxml import etree

    name, pending = display_name(path), 0
    parser = etree.XMLPullParser(
        tag=[f"{{*}}{tag}" for tag in tags],
        resolve_entities="internal",
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        for block in read_blocks(path):
            parser.feed(block)
            pending += len(block)
            for _, element in parser.read_events():
                yield element
                _forget(element)
                pending = 0
            if pending > _MAX_UNIT_BYTES:
                raise DsmtError(f"{name}: {_MAX_UNIT_BYTES >> 20} MB pass without a whole unit.")
        found = _tag(parser.close())
    except etree.XMLSyntaxError as error:
        raise DsmtError(f"{name}: not well-formed XML: {error.msg}.") from None
    if found != root:
        raise DsmtError(f"{name}: its root is <{found}>, not <{root}>. Name its --format.")


def _forget(element: Element) -> None:
    """Drop all that came before the element, so that memory does not grow with the file."""
    element.clear()
    while (parent := element.getparent()) is not None:
        while element.getprevious() is not None:
            del parent[0]
        element = parent


def _tag(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _text(segment: Element | None) -> str:
    def parts(element: Element) -> Iterator[str]:
        yield element.text or ""
        for child in element:
            yield from () if _tag(child) in _CODES else parts(child)
            yield child.tail or ""

    return "" if segment is None else "".join(parts(segment)).strip()


def _inherited(element: Element, *attributes: str) -> str:
    values = (outer.get(name) for outer in element.iterancestors() for name in attributes)
    return next(filter(None, values), "")


def _direction(codes: list[str], declared: str, path: PathLike) -> Pair:
    """The source and the target language of a memory that has just these two."""
    exact = list(dict.fromkeys(code.lower() for code in codes))
    source = match_language(declared, exact) or match_language(declared.partition("-")[0], exact)
    if len(exact) > 2 or source is None:
        raise _which_languages(path, codes)
    return source, exact[-1] if source == exact[0] else exact[0]


def _order(found: Pair, wanted: Pair | None) -> int:
    """1 if a file's languages are those wanted, -1 if they are the other way round, else 0.

    A language that the file does not state may be any.
    """
    for order in (1, -1):
        pairs = zip(found[::order], wanted or ())
        if all(not code or match_language(name, [code]) for code, name in pairs):
            return order
    return 0


def _which_languages(path: PathLike, codes: list[str]) -> DsmtError:
    listed = ", ".join(list(dict.fromkeys(filter(None, codes)))[:20])
    return DsmtError(
        f"{display_name(path)} has text in {listed}. "
        "Name the source's language and the target's, as in --languages en,fr."
    )
