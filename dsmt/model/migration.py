"""Opening a model of format 1, which release 0.1.0 wrote. Its files are never changed.

Its tables spell out numbers and codes, so it has no labels, and a search keeps them by their
values. It stored its text as tokens only, so its memory starts empty.
"""

from pathlib import Path
from typing import Any

from dsmt.core.ragged import Array
from dsmt.core.store import load
from dsmt.model.memory import Memory
from dsmt.model.recipe import Recipe
from dsmt.text.capitals import has_dotted_i
from dsmt.text.language import Language
from dsmt.text.numbers import NumberStyle
from dsmt.text.unknown_words import Rarities

# It allowed all guesses at words in lower case, or at those with a capital, or none. These are the
# kinds of each that are seldom wrong.
_KINDS_OF_GUESS = (
    ["form", "compound", "hyphenated form", "hyphenated compound"],
    ["capitalised compound", "capitalised hyphenated compound"],
)


def from_format_1(recipe: Recipe, arrays: Path) -> tuple[Recipe, dict[str, Any]]:
    """The recipe as it would be today, and those of the model's parts that have changed."""
    source, target = (_language(load(dict, arrays, side)) for side in ("source", "target"))
    allowed = zip(_KINDS_OF_GUESS, load(list, arrays, "rarities.replaced"))
    trusted = [kind for kinds, is_allowed in allowed if is_allowed for kind in kinds]
    rarities = Rarities(load(Array, arrays, "rarities.counts"), trusted)
    if recipe.stand_ins:  # which only `default` and its relatives had
        recipe = recipe.model_copy(
            update={"keep_numbers": True, "memory": True, "every_pair": True}
        )
    return recipe, {"source": source, "target": target, "rarities": rarities, "memory": Memory()}


def _language(old: dict[str, Any]) -> Language:
    tokeniser = {key: old[key] for key in ("abbreviations", "clitics", "by_characters")}
    changes = {
        "has_labels": False,
        "numbers": NumberStyle.learn(word for word in old["words"] if word[0].isdigit()),
        "tokeniser": tokeniser | {"by_syllables": False},
        "dotted": has_dotted_i(old["words"]),
        "spacing": {context: " " * spaced for context, spaced in old["spacing"].items()},
    }
    return Language.from_json(old | changes)
