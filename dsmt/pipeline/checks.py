"""What is checked of a recipe before training: the functions that it names, and their needs."""

from dsmt.core.errors import DsmtError
from dsmt.core.plugins import Plugin
from dsmt.core.progress import log
from dsmt.features.functions import phrase_feature
from dsmt.formats.parsers import SIDES, Parsers
from dsmt.learn.method import Method
from dsmt.model.recipe import Recipe, load_recipe, sized
from dsmt.model.scorers import scorer, trees_needed
from dsmt.model.sizing import corners
from dsmt.text.views import plugin_views
lazy from dsmt.learn.classifiers import library_of


def checked(recipe: Recipe) -> Recipe:
    """The recipe, or an error that says why it cannot be trained."""
    plugins_of(recipe)
    if recipe.transduction:
        library_of(recipe.transduction.learner)
    for words in corners(recipe.by_size):
        sized(recipe, words)
    if recipe.if_scarce:
        checked(load_recipe(recipe, recipe.if_scarce | {"if_scarce": False}))
    method = Method(recipe.learn)
    for reason in method.objections() if recipe.learn.epochs else ():
        raise DsmtError(f"Setting 'learn': {reason}.")
    if method.target.on_prefixes and not recipe.family.has_stacks:
        raise DsmtError(f"The target {method.target.name} needs the stacks of a beam search.")
    if recipe.features.functions and not (
        recipe.tune or recipe.retune or (recipe.learn.epochs and recipe.learn.dense_rate)
    ):
        raise DsmtError(
            "This recipe learns no dense weights, so features.functions would have no effect."
        )
    return recipe


def check_parsers(recipe: Recipe, parsers: Parsers) -> None:
    needed = trees_needed(recipe)
    for side, parser in zip(SIDES, parsers):
        if side in needed:
            parsers.of(side)
        elif parser:
            log.warning("Nothing in this recipe reads the %s's trees.", side)


def plugins_of(recipe: Recipe) -> list[Plugin]:
    """Every function that the recipe names."""
    return [
        *plugin_views(recipe.word_views),
        *(phrase_feature[name] for name in recipe.features.functions),
        *Method(recipe.learn).plugins,
        *(scorer[name] for name in recipe.scorers),
    ]
