"""``dsmt inspect``"""

from dsmt.core.files import PathLike
from dsmt.report.summary import Summary
from dsmt.system.directory import load_model
from dsmt.system.translator import Translator


def inspect(model: PathLike | Translator, *, top: int = 3) -> Summary:
    """A model's sizes, weights and training record, with each template's `top` features."""
    return Summary.of(model.model if isinstance(model, Translator) else load_model(model), top)
