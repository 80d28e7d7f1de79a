"""``dsmt translate``"""

from functools import partial

from dsmt.api.arguments import Text, check_output, jobs_of, lines_of
from dsmt.core.files import PathLike, write_text
from dsmt.core.parallel import streaming_map
from dsmt.core.progress import progress
from dsmt.system.translator import Translation, Translator, Unknown

ModelLike = PathLike | Translator


def load(model: PathLike, *, beam: int | None = None, unknown: Unknown = "copy") -> Translator:
    """Open a model directory. Unknown words are copied, marked ``[[so]]`` or dropped."""
    return Translator(model, beam, unknown)


def translate(
    model: ModelLike,
    text: Text,
    output: PathLike | None = None,
    *,
    beam: int | None = None,
    kbest: int | None = None,
    scores: bool = False,
    links: bool = False,
    unknown: Unknown = "copy",
    jobs: int | None = None,
    encoding: str = "utf-8",
    overwrite: bool = False,
) -> list[str] | None:
    """Translate a file or some lines. Write the result to `output`, or else return its lines.

    `scores` puts the model score and a tab before each translation, and `links` a tab and its word
    links after it. `kbest` gives that many distinct translations, in Moses' n-best format.
    """
    if output is not None:
        check_output(output, overwrite, text)
    translator = Translator(model.model if isinstance(model, Translator) else model, beam, unknown)
    if kbest is None:
        render = partial(_best, translator, scores, links)
    else:
        render = partial(_nbest, translator, kbest, links)
    results = streaming_map(render, enumerate(lines_of(text, encoding)), jobs_of(jobs))
    if output is None:
        return [line for lines in progress(results, "Translating") for line in lines]
    with write_text(output) as stream:
        piped = str(output) == "-" or not stream.seekable()
        for lines in results if stream.isatty() else progress(results, "Translating"):
            stream.write("\n".join(lines) + "\n")
            if piped:
                stream.flush()
    return None


def _best(
    translator: Translator, scores: bool, links: bool, numbered: tuple[int, str]
) -> list[str]:
    best = translator.translate(numbered[1])
    before, after = f"{best.score:.4f}\t" if scores else "", f"\t{_links(best)}" if links else ""
    return [before + best.text + after]


def _nbest(translator: Translator, k: int, links: bool, numbered: tuple[int, str]) -> list[str]:
    from dsmt.tune.nbest import Entry, format_entry

    lines = []
    for each in translator.kbest(numbered[1], k):
        features = {
            name: value + 0
            for name, value in each.features.items()
            if not name.startswith("unused.")
        }
        groups = [name.partition(".")[0] for name in features]
        entry = Entry(numbered[0], each.text, groups, list(features.values()), {}, each.score)
        lines.append(format_entry(entry) + (f" ||| {_links(each)}" if links else ""))
    return lines


def _links(translation: Translation) -> str:
    return " ".join(f"{source}-{target}" for source, target in translation.links)
