"""A recipe: every setting of a system, read from a short TOML file.

A recipe names the one that it ``extends`` and says only what differs. Tables are merged key by
key; ``false`` removes an inherited table or list, such as an LM or a group of templates.

>>> load_recipe("dense", ["search.beam=50"]).search.beam
50
"""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, Field, ValidationError, model_validator

from dsmt.align.settings import AlignSettings
from dsmt.btu.settings import TableSettings
from dsmt.core.errors import DsmtError
from dsmt.core.files import read_lines
from dsmt.core.settings import Overrides, Settings
from dsmt.features.templates import CONSTELLATIONS, FeatureSettings
from dsmt.learn.settings import (
    AdaptSettings,
    LearnSettings,
    LikelihoodSettings,
    TransductionSettings,
)
from dsmt.lm.ensemble import LanguageModelSettings
from dsmt.model.families import FAMILIES
from dsmt.model.families.base import Family
from dsmt.model.families.latent import LatentSettings
from dsmt.model.sizing import Curves, values_at, without
from dsmt.search.decision import DecisionSettings
from dsmt.search.model import SearchSettings
from dsmt.text.cleaning import CleaningSettings
from dsmt.tune.settings import RerankSettings, TuneSettings

RECIPES = Path(__file__).parent / "recipes"


class Recipe(Settings):
    description: str = ""
    held_out: int = Field(1000, ge=1)  # the most sources to hold out when no dev set is given
    cleaning: CleaningSettings = CleaningSettings()
    align: AlignSettings = AlignSettings()
    table: TableSettings = TableSettings()
    lms: dict[str, LanguageModelSettings] = Field(default_factory=dict)
    features: FeatureSettings = FeatureSettings()
    search: SearchSettings = SearchSettings()
    stand_ins: bool = False  # translate an unknown word by its known parts or its stem
    relatives: bool = False  # or else by the known word that is most like another form of it
    keep_numbers: bool = False  # in tokenised text too; raw text always keeps them
    keep_words: bool = False  # those that translators never leave out: see `model.witnesses`
    memory: bool = False  # give a source of the training text its stored translation
    every_pair: bool = False  # after tuning, count the pairs that were held out for it
    calibrate: bool = False  # fit the confidence to the dev set
    start: Literal["moses", "flat"] = "moses"  # the dense weights before any tuning
    tune: TuneSettings | None = None  # on dev, before learning
    learn: LearnSettings = LearnSettings()
    latent: LatentSettings | None = None  # learn a weight for every rule in one batch instead
    local: LikelihoodSettings | None = None  # or a model of each word's block and jump
    transduction: TransductionSettings | None = None  # or classifiers from source to target trees
    retune: TuneSettings | None = None  # on dev, after learning, with a scale for each group
    # After learning, drop the units of several source words whose constellation weighs less.
    least_constellation: float | None = None
    least_weight: float = Field(0.0, ge=0)  # after online learning, drop smaller sparse weights
    trim_table: bool = False  # with sparse weights, store only the units that the decoder tries
    rerank: RerankSettings | None = None  # trained on dev, last
    decision: DecisionSettings = DecisionSettings()
    adapt: AdaptSettings = AdaptSettings()  # how corrections are learnt
    by_size: Curves = Field(default_factory=dict)  # settings that follow the size of the corpus
    # Settings for a text in which more than `scarce_above` of the target's words occur only once.
    if_scarce: dict[str, Any] = Field(default_factory=dict)
    scarce_above: float = Field(0.06, ge=0, le=1)
    check_room: bool = True  # refuse to start without enough disk and memory

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        templates, family = self.features.parsed_templates, self.family
        for objection in family.objections():
            raise ValueError(objection)
        if self.least_constellation is not None and CONSTELLATIONS not in templates:
            raise ValueError(f"least_constellation needs the template '{CONSTELLATIONS}'")
        if self.learn.epochs and not templates and not self.learn.dense_rate:
            raise ValueError("there is nothing to learn: no templates, and learn.dense_rate is 0")
        sparse = any(each and each.sparse for each in (self.tune, self.retune))
        sparse |= bool(self.learn.epochs and (templates or family.fit))
        if (self.needs_dev or self.learn.epochs) and (reason := family.objection_to_tuning(sparse)):
            raise ValueError(reason)
        if self.rerank and self.decision.rule != "best":
            raise ValueError("a reranker chooses the translation, so decision.rule must be best")
        return self

    @property
    def family(self) -> Family:
        return next(family(self) for family in FAMILIES if family.claims(self))

    @property
    def learns(self) -> bool:
        """Whether any weights are learnt on the bitext."""
        return bool(self.learn.epochs or self.family.fit)

    @property
    def scorers(self) -> tuple[str, ...]:
        return self.rerank.scorers if self.rerank else ()

    @property
    def needs_dev(self) -> bool:
        return bool(self.tune or self.retune or self.rerank)

    @property
    def views(self) -> list[str]:
        """The views that the LMs and templates use. ``word`` is always the first, and those that
        read the source's tree are the last."""
        return [*self.word_views, *self.features.tree_views]

    @property
    def word_views(self) -> list[str]:
        of_lms = {view for lm in self.lms.values() for view in (lm.target, lm.source) if view}
        of_templates = self.features.views - set(self.features.tree_views)
        return ["word", *sorted((of_lms | of_templates) - {"word"})]

    @property
    def searches_trees(self) -> bool:
        """Whether the decoder reads the source's tree."""
        return self.family.learns_from_trees or bool(self.features.tree_views)


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.toml"))


def load_recipe(recipe: str | Path | Recipe = "default", overrides: Overrides = ()) -> Recipe:
    """A recipe by name or file, with `overrides` as ``KEY=VALUE`` strings or a mapping."""
    data = recipe.model_dump(exclude_none=True) if isinstance(recipe, Recipe) else _read(recipe, ())
    return validated(Recipe, overridden(data, overrides))


def sized(recipe: Recipe, words: float) -> Recipe:
    """The recipe for a corpus with so many `words` on a side."""
    return load_recipe(recipe, values_at(recipe.by_size, words))


def overridden(data: dict[str, Any], overrides: Overrides) -> dict[str, Any]:
    if isinstance(overrides, str):
        overrides = [overrides]
    changes = overrides.items() if isinstance(overrides, Mapping) else map(_assignment, overrides)
    for key, value in changes:
        for part in reversed(key.split(".")):
            value = {part: value}
        data = _extended(data, value)
    return data


def validated(kind: Any, data: Any) -> Any:
    """Settings of a `kind` from plain data, or an error that names each fault."""
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        raise DsmtError("\n".join(_explain(kind, fault) for fault in error.errors())) from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads("\n".join(read_lines(path)))
    except (ValueError, RecursionError) as error:
        raise DsmtError(f"{path} is not valid TOML: {error}.") from None


def _read(recipe: str | Path, extending: tuple[Path, ...]) -> dict[str, Any]:
    if recipe in recipe_names():
        path = RECIPES / f"{recipe}.toml"
    elif str(recipe).endswith(".toml") or Path(recipe).is_file():
        path = ((extending[-1].parent if extending else Path()) / recipe).resolve()
    else:
        raise DsmtError(
            f"There is no recipe '{recipe}'. "
            f"Give a .toml file or one of: {', '.join(recipe_names())}."
        )
    if path in extending:
        raise DsmtError(f"{path} extends itself.")
    data = read_toml(path)
    # A user's file that names no parent changes the default recipe.
    parent = data.pop("extends", None if path.parent == RECIPES.resolve() else "default")
    return _extended(_read(str(parent), (*extending, path)), data) if parent else data


def _assignment(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise DsmtError(f"'{text}' is not of the form KEY=VALUE, as in search.beam=100.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except ValueError, RecursionError:
        return key.strip(), value.strip()  # a string needs no quotes


def _extended(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A setting that is given a value no longer follows the size or scarcity of the corpus."""
    for table in ("by_size", "if_scarce"):
        if isinstance(base.get(table), dict):
            base = base | {table: without(base[table], changes)}
    return _merged(base, changes)


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        inherited = base.get(key)
        if value is False and isinstance(inherited, dict | list | tuple):
            del merged[key]
        elif isinstance(value, dict) and isinstance(inherited, dict):
            merged[key] = _merged(inherited, value)
        else:
            merged[key] = value
    return merged


def _explain(kind: Any, fault: Mapping[str, Any]) -> str:
    place = [str(part) for part in fault["loc"]]
    key = ".".join(place)
    if fault["type"] == "extra_forbidden":
        valid = list(_keys(kind, place))
        nearest = difflib.get_close_matches(key, valid, n=1, cutoff=0)[0]
        return f"There is no setting '{key}'. The nearest is '{nearest}'."
    message = fault["msg"].removeprefix("Value error, ").rstrip(".")
    given = f" (not {fault['input']!r})" if fault["type"] != "value_error" else ""
    return f"Setting '{key}': {message}{given}." if key else f"{message}."


def _keys(kind: Any, place: list[str], prefix: str = "") -> Iterable[str]:
    """Every valid dotted key. Entries of a table of settings are named as in `place`."""
    for name, field in kind.model_fields.items():
        yield prefix + name
        arguments = get_args(field.annotation)
        entry = f"{place[1]}." if arguments[:1] == (str,) and len(place) > 2 else ""
        for inner in (field.annotation, *arguments):
            if isinstance(inner, type) and issubclass(inner, BaseModel):
                yield from _keys(inner, place, f"{prefix}{name}.{entry}")
