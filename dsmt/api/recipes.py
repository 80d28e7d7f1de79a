"""Reading a recipe as `train` does."""

from dsmt.core.files import PathLike
from dsmt.core.settings import Overrides
from dsmt.model import recipe as recipes
from dsmt.pipeline.checks import checked


def load_recipe(
    recipe: PathLike | recipes.Recipe = "default", overrides: Overrides = ()
) -> recipes.Recipe:
    """A recipe by name or file, with `overrides` as ``KEY=VALUE`` strings or a mapping."""
    return checked(recipes.load_recipe(recipe, overrides))
