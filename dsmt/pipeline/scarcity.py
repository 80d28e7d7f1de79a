"""Whether the training text is *scarce*: too small to show the forms of the target's words.

That depends on the language as much as on the size. A few thousand pairs show most of the English
that a like text will use, but little of an agglutinative language's vocabulary.

>>> unseen_rate(Ragged.from_rows([[3, 4, 5], [3, 4, 6, 3, 7]]))
0.375
"""

from collections.abc import Container
from typing import Any

import numpy as np

from dsmt.core.progress import log
from dsmt.core.ragged import Ragged
from dsmt.model.recipe import Recipe, load_recipe


def unseen_rate(text: Ragged) -> float:
    """Good and Turing's estimate of the chance that the next word is new to the text."""
    return float(np.sum(np.bincount(text.values) == 1) / max(len(text.values), 1))


def needed_lms(recipe: Recipe, target: Ragged) -> Recipe:
    """The recipe, without each LM that is for a text with more unseen words than this `target`."""
    rate = unseen_rate(target)
    return _with_optional_lms(
        recipe, [n for n, lm in recipe.lms.items() if rate > (lm.unseen_above or 0)]
    )


def inherited_lms(recipe: Recipe, base: Recipe) -> Recipe:
    """The recipe for further training, which keeps what was chosen for the `base` model."""
    return _with_optional_lms(recipe, base.lms)


def _with_optional_lms(recipe: Recipe, kept: Container[str]) -> Recipe:
    optional = (name for name, lm in recipe.lms.items() if lm.unseen_above is not None)
    return load_recipe(recipe, {f"lms.{name}": False for name in optional if name not in kept})


def scarce_settings(recipe: Recipe, target: Ragged) -> dict[str, Any]:
    """The recipe's settings `if_scarce`, if they apply to this `target` text."""
    rate = unseen_rate(target)
    if not recipe.if_scarce or rate <= recipe.scarce_above:
        return {}
    log.info("%.0f%% of the target's words occur only once, so the text is scarce.", 100 * rate)
    return recipe.if_scarce
