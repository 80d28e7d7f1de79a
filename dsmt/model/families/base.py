"""What the rest of the package may ask of a model family."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from dsmt.btu.spans import span_keys
from dsmt.core.ragged import Array, Ragged
from dsmt.core.settings import Settings
from dsmt.features.templates import Template
from dsmt.features.weights import SparseVector
from dsmt.search.forest import Decoder, Sentence
from dsmt.search.model import DecoderModels, SearchSettings
from dsmt.search.phrase_decoder import PhraseDecoder
from dsmt.search.tree_decisions import Transducer
from dsmt.text.trees import Tree
lazy from dsmt.model.recipe import Recipe


class TrainingData(NamedTuple):
    decoder: Any  # the family's own, over the tables of the whole text
    source: Ragged
    target: Ragged
    links: Ragged
    sentence: Callable[[int], Sentence]  # a pair's source, as a decoder reads it
    pairs: Array  # the numbers of those to learn from
    dense: Array  # the weights so far
    jobs: int
    target_trees: Sequence[Tree]  # of each pair, if the family learns from trees


class Fit(NamedTuple):
    dense: Array
    sparse: SparseVector
    record: dict[str, Any]  # what the model should say of its fitting
    transducer: Transducer | None = None


class Family(ABC):
    single_features: tuple[str, ...]  # the dense features that come before the LMs'
    foreign_sites: tuple[str, ...]  # where templates would never fire
    has_stacks = False  # whether a search is a `Lattice`
    sums_derivations = False  # whether a translation scores the sum over its derivations
    scores_sparse_features = True  # false if they act only through a dense feature
    beyond_moses: tuple[str, ...] = ()  # what an exported system lacks
    learns_from_trees = False  # of both sides; it then needs the source's to translate
    # Fits the weights in one batch. Without it, they are learnt online as `recipe.learn` says.
    fit: Callable[[TrainingData], Fit] | None = None

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    @staticmethod
    @abstractmethod
    def claims(recipe: Recipe) -> bool:
        """Whether the recipe asks for this family."""

    @abstractmethod
    def decoder(
        self, models: DecoderModels, search: SearchSettings, templates: Sequence[Template]
    ) -> Decoder: ...

    @property
    def settings(self) -> Settings | None:
        """Those that only `fit` reads."""
        return None

    def objections(self) -> Iterator[str]:
        """Why the recipe makes no sense for this family."""
        for template in self.recipe.features.parsed_templates:
            if template.site in self.foreign_sites:
                yield f"'{template}' never fires in this kind of model"

    def objection_to_tuning(self, sparse: bool) -> str | None:
        """Why no weights, or no `sparse` ones, can be fitted to this model's k-best lists."""
        if sparse and not self.recipe.features.groups:
            return "there are no templates, and so no sparse features to tune"
        return None

    def completer(self, models: DecoderModels, search: SearchSettings) -> Decoder:
        """A decoder that keeps to a typed prefix."""
        return PhraseDecoder(models, search)

    def source_sides(self, sentences: Ragged, longest: int) -> Array:
        """The fingerprint of each source side of up to `longest` words that could match."""
        return span_keys(sentences, longest)

    def derived_settings(self, links: Ragged) -> dict[str, Any]:
        """Settings that the recipe leaves to be chosen from the word alignment."""
        return {}
