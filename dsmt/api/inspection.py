"""``dsmt inspect``"""

from collections.abc import Sequence

from dsmt.api.arguments import check_output
from dsmt.core.files import PathLike, write_text
from dsmt.model.directory import load_model
from dsmt.model.translator import Translator
from dsmt.report.summary import Summary


def inspect(
    model: PathLike | Translator,
    *,
    top: int = 3,
    words: Sequence[str] = (),
    html: PathLike | None = None,
    overwrite: bool = False,
) -> Summary:
    """A model's sizes, weights and training record, with each template's `top` features and the
    translations of some source `words` or phrases. `html` names a page to write."""
    if html is not None:
        check_output(html, overwrite)
    loaded = model.model if isinstance(model, Translator) else load_model(model)
    summary = Summary.of(loaded, top, [words] if isinstance(words, str) else words)
    if html is not None:
        with write_text(html) as stream:
            stream.write(summary.html())
    return summary
