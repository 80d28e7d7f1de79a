"""``dsmt translate``"""

import copy
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from operator import call
from typing import Any, NamedTuple

from dsmt.adapt.translator import Translator, batch_size
from dsmt.align.pharaoh import format_links
from dsmt.api.arguments import Text, check_output, is_file, jobs_of, lines_of, pairs_of, parsers_of
from dsmt.core.cluster import open_cluster
from dsmt.core.errors import DsmtError
from dsmt.core.files import PathLike, display_name, write_text
from dsmt.core.parallel import chunks, streaming_batches
from dsmt.core.plugins import PluginFiles, load_plugins
from dsmt.core.progress import progress
from dsmt.formats.bitext import read_glossary
from dsmt.formats.documents import document_lines, format_of, plain_lines, translate_document
from dsmt.formats.input_settings import InputSettings, Pair
from dsmt.formats.nbest import format_list
from dsmt.formats.parsers import Parsers, Trees
from dsmt.model.decoded import Unknown
from dsmt.model.engine import Options
from dsmt.model.recipe import validated
from dsmt.model.scorers import trees_needed
from dsmt.model.translation import KBestList, Translation, feature_table, prefetch_evidence
from dsmt.search.decision import DecisionRule
from dsmt.text.tokens import LINE_BREAKS

Line = tuple[int, str]  # with its number
type Render[Result] = Callable[[list[Line]], list[Result]]
_LINES_PER_TASK = 100
Terms = PathLike | Mapping[str, str] | Iterable[tuple[str, str]]


class _Filling(NamedTuple):
    text: str
    from_memory: bool
    confidence: float  # 0 unless it is asked for


def load(
    model: PathLike | Translator,
    *,
    beam: int | None = None,
    unknown: Unknown | None = None,
    decision: DecisionRule | None = None,
    glossary: Terms | None = None,
    glossary_format: str | None = None,
    glossary_encoding: str | None = None,
    columns: str | Sequence[str | int] | None = None,
    languages: str | Sequence[str] | None = None,
    memory: bool | None = None,
    source_trees: Trees | None = None,
    target_trees: Trees | None = None,
    plugins: PluginFiles = (),
    encoding: str = "utf-8",
) -> Translator:
    """Open a model directory, or give a translator's model with some of its choices changed.

    An `unknown` word is guessed from its parts or stem where it can be, and else copied; or it
    is always copied, marked ``[[so]]`` or dropped. A `glossary` is a file, a mapping or a list
    of pairs; its terms are always honoured. `glossary_format`, `columns` and `languages` describe
    its file, as does `glossary_encoding`, which is by default `encoding`. With `memory` false, even
    the sources of the training text are decoded. `plugins` are the Python files that define any
    functions that the model needs. `source_trees` and `target_trees` are as in `train`.
    """
    layout = {"format": glossary_format, "columns": columns, "languages": languages}
    terms = _terms(glossary, encoding, layout | {"encoding": glossary_encoding})
    options = Options(beam=beam, unknown=unknown, decision=decision, glossary=terms, memory=memory)
    load_plugins(plugins)
    if isinstance(model, Translator):
        translator = model.with_options(**options)
    else:
        translator = Translator(model, **options)
    return with_parsers(translator, parsers_of(source_trees, target_trees, encoding))


def with_parsers(translator: Translator, parsers: Parsers) -> Translator:
    """A model that reads trees has no corrections, so its new translator lacks nothing."""
    model = translator.model
    if not any(parsers) or not trees_needed(model.recipe):
        return translator
    return Translator(replace(model, parsers=model.parsers.updated(parsers)), **translator.options)


def translate(
    model: PathLike | Translator,
    text: Text,
    output: PathLike | None = None,
    *,
    format: str | None = None,
    target_language: str | None = None,
    beam: int | None = None,
    kbest: int | None = None,
    scores: bool = False,
    confidence: bool = False,
    links: bool = False,
    unknown: Unknown | None = None,
    decision: DecisionRule | None = None,
    glossary: Terms | None = None,
    glossary_format: str | None = None,
    glossary_encoding: str | None = None,
    columns: str | Sequence[str | int] | None = None,
    languages: str | Sequence[str] | None = None,
    memory: bool | None = None,
    source_trees: Trees | None = None,
    target_trees: Trees | None = None,
    plugins: PluginFiles = (),
    scheduler: str | None = None,
    jobs: int | None = None,
    encoding: str = "utf-8",
    overwrite: bool = False,
) -> list[str] | None:
    """Translate a file or some lines. Write the result to `output`, or else return its lines.

    `scores` puts the model score and a tab before each translation, and `links` a tab and its word
    links after it. `confidence` puts a number from 0 to 1 and a tab just before it. `kbest` gives
    that many distinct translations, in Moses' n-best format.

    A file in PO, XLIFF or HTML, by its suffix or by `format`, is translated as a document, which
    is labelled with `target_language` and shows any `confidence` as its format does.
    """
    path: Any = text if is_file(text) else None
    kind = format_of(path or "", format)
    _check_options(kind, path, target_language, kbest=kbest is not None, scores=scores, links=links)
    if confidence and kbest is not None:
        raise DsmtError("Moses' n-best format has no field for --confidence. Leave out --kbest.")
    if output is not None:
        check_output(output, overwrite, text, glossary)
    translator = load(
        model,
        beam=beam,
        unknown=unknown,
        decision=decision,
        glossary=glossary,
        glossary_format=glossary_format,
        glossary_encoding=glossary_encoding,
        columns=columns,
        languages=languages,
        memory=memory,
        source_trees=source_trees,
        target_trees=target_trees,
        plugins=plugins,
        encoding=encoding,
    )
    render_all = partial(_rendered, scheduler=scheduler, jobs=jobs_of(jobs))
    if kind != "text":
        fillings = partial(_fillings, partial(_filling, translator, confidence), render_all)
        document = translate_document(path, kind, fillings, encoding, target_language, confidence)
        return _deliver_document(document, kind, encoding, output)
    if kbest is None:
        render = partial(_best, translator, scores, confidence, links)
    else:
        render = partial(_nbest, translator, kbest, links)
    lines = lines_of(text, encoding)
    if path and format is None:
        lines = plain_lines(lines, display_name(path))
    return _deliver_lines(render_all(render, lines, text, kbest or 1), output)


def _terms(glossary: Any, encoding: str, layout: dict[str, Any]) -> list[Pair] | None:
    if is_file(glossary):
        encoding = layout["encoding"] or encoding
        return read_glossary(glossary, validated(InputSettings, layout | {"encoding": encoding}))
    if any(value is not None for value in layout.values()):
        raise DsmtError(
            "--glossary-format, --glossary-encoding, --columns and --languages describe a "
            "--glossary file, but none is given. A document's language is --target-language."
        )
    terms = glossary.items() if isinstance(glossary, Mapping) else glossary
    return None if terms is None else pairs_of(terms, None, {})


def _check_options(kind: str, path: Any, target_language: str | None, **for_lines: bool) -> None:
    if kind == "text":
        if target_language is not None:
            raise DsmtError("--target-language labels a document: a file in PO, XLIFF or HTML.")
    elif path is None:
        raise DsmtError(f"Give a document in {kind.upper()} as a file, not as lines.")
    elif option := next(filter(for_lines.get, for_lines), None):
        raise DsmtError(
            f"--{option} is for plain text, but {display_name(path)} is {kind.upper()}."
        )


def _deliver_document(
    document: bytes, kind: str, encoding: str, output: PathLike | None
) -> list[str] | None:
    if output is None:
        return document_lines(document, kind, encoding)
    with write_text(output) as stream:
        stream.buffer.write(document)
    return None


def _deliver_lines(results: Iterator[list[str]], output: PathLike | None) -> list[str] | None:
    if output is None:
        return list(chain.from_iterable(progress(results, "Translating")))
    with write_text(output) as stream:
        piped = str(output) == "-" or not stream.seekable()
        for lines in results if stream.isatty() else progress(results, "Translating"):
            stream.write("\n".join(lines) + "\n")
            if piped:
                stream.flush()
    return None


def _fillings(
    render: Render[_Filling], render_all: Callable[..., Iterator[Any]], texts: Sequence[str]
) -> Iterable[_Filling]:
    results = render_all(render, texts, texts, 1)
    return progress(results, "Translating", len(texts))


def _rendered(
    render: Render[Any], lines: Iterable[str], text: Text, k: int, scheduler: str | None, jobs: int
) -> Iterator[Any]:
    """The `lines` come from the caller's `text`, and each gets `k` translations."""
    if scheduler:
        return _on_cluster(render, enumerate(lines), scheduler)
    return streaming_batches(render, enumerate(lines), jobs, batch_size(text, jobs, k))


def _on_cluster[Result](
    render: Render[Result], numbered: Iterator[Line], scheduler: str
) -> Iterator[Result]:
    with open_cluster(scheduler) as cluster:
        assert cluster
        while lines := list(islice(numbered, 8 * _LINES_PER_TASK * cluster.threads)):
            tasks = [lines[part.start : part.stop] for part in chunks(len(lines), _LINES_PER_TASK)]
            yield from chain.from_iterable(cluster.map(call, render, tasks))


def _lists(translator: Translator, lines: list[Line], k: int, features: bool) -> list[KBestList]:
    return translator.kbest_all([line for _, line in lines], k, features)


def _bests(
    translator: Translator, lines: list[Line], features: bool, confidence: bool
) -> list[Translation]:
    bests = [best for [best] in _lists(translator, lines, 1, features)]
    if confidence:
        prefetch_evidence(bests)
    return bests


def _filling(translator: Translator, confidence: bool, lines: list[Line]) -> list[_Filling]:
    return [
        _Filling(best.text, best.from_memory, best.confidence if confidence else 0.0)
        for best in _bests(translator, lines, False, confidence)
    ]


def _one_line(result: Translation) -> tuple[str, Translation]:
    """Its text without line breaks that its source lacks, and a result with that text's links.

    A stored translation, a correction or a glossary's term may hold such breaks.
    """
    if not (added := "".join(c for c in LINE_BREAKS if c in result.text and c not in result.line)):
        return result.text, result
    spaced = copy.copy(result)
    spaced.text = re.sub(f"[{added}]", " ", result.text)  # every word keeps its place
    return " ".join(filter(None, re.split(f" *[{added}][ {added}]*", result.text))), spaced


def _best(
    translator: Translator, scores: bool, confidence: bool, links: bool, lines: list[Line]
) -> list[list[str]]:
    def rendered(best: Translation) -> str:
        before = f"{best.score:.4f}\t" if scores else ""
        before += f"{best.confidence:.2f}\t" if confidence else ""
        text, linked = _one_line(best)
        return before + text + (f"\t{format_links(linked.links)}" if links else "")

    return [[rendered(best)] for best in _bests(translator, lines, links, confidence)]


def _nbest(translator: Translator, k: int, links: bool, lines: list[Line]) -> list[list[str]]:
    def rendered(number: int, listed: KBestList) -> list[str]:
        names, values = feature_table(listed)
        used = [place for place, name in enumerate(names) if not name.startswith("unused.")]
        groups = [names[place].partition(".")[0] for place in used]
        texts, linked = zip(*map(_one_line, listed))
        scores = [each.score for each in listed]
        entries = format_list(number, list(texts), groups, values[:, used], scores)
        if links:
            return [f"{e} ||| {format_links(each.links)}" for e, each in zip(entries, linked)]
        return entries

    return list(map(rendered, (number for number, _ in lines), _lists(translator, lines, k, True)))
