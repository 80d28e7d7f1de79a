"""``dsmt translate``"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice
from typing import Any

from dsmt.align.pharaoh import format_links
from dsmt.api.arguments import Text, check_output, is_file, jobs_of, lines_of, pairs_of
from dsmt.core.cluster import open_cluster
from dsmt.core.files import PathLike, write_text
from dsmt.core.parallel import chunks, streaming_map
from dsmt.core.progress import progress
from dsmt.formats.bitext import read_glossary
from dsmt.formats.input_settings import InputSettings
from dsmt.report.translations import Translator
from dsmt.search.decision import DecisionRule
from dsmt.system.translation import Unknown, feature_table

Line = tuple[int, str]  # with its number
Render = Callable[[Line], list[str]]
_LINES_PER_TASK = 100
Terms = PathLike | Mapping[str, str] | Iterable[tuple[str, str]]


def load(
    model: PathLike | Translator,
    *,
    beam: int | None = None,
    unknown: Unknown | None = None,
    decision: DecisionRule | None = None,
    glossary: Terms | None = None,
    memory: bool | None = None,
    encoding: str = "utf-8",
) -> Translator:
    """Open a model directory, or give a translator's model with some of its choices changed.

    An `unknown` word is guessed from its parts or stem where it can be, and else copied; or it
    is always copied, marked ``[[so]]`` or dropped. A `glossary` is a file, a mapping or a list
    of pairs; its terms are always honoured. With `memory` false, even the sources of the training
    text are decoded.
    """
    terms: Any = glossary.items() if isinstance(glossary, Mapping) else glossary
    if is_file(terms):
        terms = read_glossary(terms, InputSettings(encoding=encoding))
    elif terms is not None:
        terms = pairs_of(terms, None, {})
    choices = {"beam": beam, "unknown": unknown, "decision": decision, "glossary": terms}
    choices["memory"] = memory
    given: dict[str, Any] = {name: value for name, value in choices.items() if value is not None}
    if isinstance(model, Translator):
        return Translator(model.model, **model.choices | given) if given else model
    return Translator(model, **given)


def translate(
    model: PathLike | Translator,
    text: Text,
    output: PathLike | None = None,
    *,
    beam: int | None = None,
    kbest: int | None = None,
    scores: bool = False,
    links: bool = False,
    unknown: Unknown | None = None,
    decision: DecisionRule | None = None,
    glossary: Terms | None = None,
    memory: bool | None = None,
    scheduler: str | None = None,
    jobs: int | None = None,
    encoding: str = "utf-8",
    overwrite: bool = False,
) -> list[str] | None:
    """Translate a file or some lines. Write the result to `output`, or else return its lines.

    `scores` puts the model score and a tab before each translation, and `links` a tab and its word
    links after it. `kbest` gives that many distinct translations, in Moses' n-best format.
    """
    if output is not None:
        check_output(output, overwrite, text, glossary)
    translator = load(
        model,
        beam=beam,
        unknown=unknown,
        decision=decision,
        glossary=glossary,
        memory=memory,
        encoding=encoding,
    )
    if kbest is None:
        render = partial(_best, translator, scores, links)
    else:
        render = partial(_nbest, translator, kbest, links)
    numbered = enumerate(lines_of(text, encoding))
    results = (
        _on_cluster(render, numbered, scheduler)
        if scheduler
        else streaming_map(render, numbered, jobs_of(jobs))
    )
    if output is None:
        return [line for lines in progress(results, "Translating") for line in lines]
    with write_text(output) as stream:
        piped = str(output) == "-" or not stream.seekable()
        for lines in results if stream.isatty() else progress(results, "Translating"):
            stream.write("\n".join(lines) + "\n")
            if piped:
                stream.flush()
    return None


def _on_cluster(render: Render, numbered: Iterator[Line], scheduler: str) -> Iterator[list[str]]:
    with open_cluster(scheduler) as cluster:
        assert cluster
        while lines := list(islice(numbered, 8 * _LINES_PER_TASK * cluster.threads)):
            tasks = [lines[part.start : part.stop] for part in chunks(len(lines), _LINES_PER_TASK)]
            yield from chain.from_iterable(cluster.map(_render_all, render, tasks))


def _render_all(render: Render, lines: list[Line]) -> list[list[str]]:
    return list(map(render, lines))


def _best(translator: Translator, scores: bool, links: bool, numbered: Line) -> list[str]:
    best = translator.translate(numbered[1])
    before = f"{best.score:.4f}\t" if scores else ""
    return [before + best.text + (f"\t{format_links(best.links)}" if links else "")]


def _nbest(translator: Translator, k: int, links: bool, numbered: Line) -> list[str]:
    from dsmt.tune.nbest import Entry, format_entry

    listed = translator.kbest(numbered[1], k)
    names, values = feature_table(listed)
    used = [place for place, name in enumerate(names) if not name.startswith("unused.")]
    groups = [names[place].partition(".")[0] for place in used]
    return [
        format_entry(Entry(numbered[0], each.text, groups, row, {}, each.score))
        + (f" ||| {format_links(each.links)}" if links else "")
        for each, row in zip(listed, (values[:, used] + 0).tolist())  # -0 + 0 is 0
    ]
