"""The settings of training on the bitext."""

from collections.abc import Callable, Iterator
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from dsmt.core.settings import Settings
from dsmt.search.model import MAX_BEAM

Name = Annotated[str, AfterValidator(lambda name: name.replace("_", "-"))]


class LearnSettings(Settings):
    epochs: int = Field(0, ge=0, le=1000)  # passes over the bitext; 0 skips this stage
    folds: int = Field(5, ge=1, le=100)  # 1 decodes each pair with models that have seen it

    # Which pairs are learnt from. The generative models count them all.
    shortest: int = Field(1, ge=1)  # words on each side
    longest: int = Field(255, ge=1)
    overlap: int = Field(20, ge=0)  # pairs kept for each n-gram of a given text; 0 keeps all
    pairs: int = Field(0, ge=0)  # a random sample of so many; 0 takes all

    lend: bool = False  # a word that the other folds lack is copied as the word linked to it

    # What to update towards: see `dsmt.learn.targets`.
    target: Name = "hope"
    oracles: int = Field(1, ge=1, le=100)  # how many targets, for rules that take several
    keep: tuple[Literal["oracles", "bests"], ...] = ()  # candidates again in later epochs
    derivation: Literal["best", "most-units"] = "best"  # of a reference that has several

    # How good a translation is, and what it loses against the target.
    gain: Name = "smoothed"
    loss: Literal["difference", "weighted"] = "difference"

    # Which way to move: see `dsmt.learn.rules`.
    rule: Name = "hope-fear"
    rivals: int = Field(1, ge=1, le=1000)  # how many of the model's best MIRA must overtake
    aggressiveness: float = Field(0.01, gt=0)  # MIRA's C

    # How far to move.
    step: Literal["plain", "adagrad"] = "adagrad"
    rate: float = Field(0.1, gt=0, le=1000)  # for sparse weights
    dense_rate: float = Field(0.02, ge=0, le=1000)
    # AdaGrad's sums of squares start here, so that a faint first gradient takes no full step.
    damping: float = Field(0.0, ge=0)
    l1: float = Field(0.0, ge=0)  # the penalties on sparse weights, for each pair
    l2: float = Field(0.0, ge=0)
    min_count: int = Field(1, ge=1)  # a feature has no weight until so many updates have named it
    average: bool = True
    start_norm: float = Field(5.0, ge=0)  # the L1 norm of the starting dense weights

    beam: int = Field(50, ge=1, le=MAX_BEAM)
    kbest: int = Field(100, ge=1, le=10_000)
    batch: int = Field(32, ge=1, le=10_000)  # a pair is decoded at most so many updates late

    # Shards learn apart and are mixed after each round: see `dsmt.learn.shards`.
    shards: int = Field(1, ge=1, le=10_000)
    round: int = Field(500, ge=1)  # pairs for each shard
    most_features: int = Field(0, ge=0)  # kept at each mixing; 0 keeps all

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        for reason in self._objections() if self.epochs else ():
            raise ValueError(reason)
        return self

    @property
    def remembers(self) -> bool:
        """Whether a sentence's translations outlast its update."""
        return bool(self.keep) or self.gain == "oracle-corpus"

    def _objections(self) -> Iterator[str]:
        if self.shortest > self.longest:
            yield "no pair is at least `shortest` and at most `longest` words long"
        if self.shards > 1 and self.remembers:
            yield "shards share only their weights, so they can keep no candidates or oracles"
        if self.most_features and self.shards == 1:
            yield "most_features selects across shards; with one shard, use l1 or min_count"


class Need(NamedTuple):
    """What a target or an update rule requires of the other settings."""

    is_met: Callable[[LearnSettings], bool]
    reason: str  # follows the name of the target or rule


class LikelihoodSettings(Settings):
    """Of a model that is fitted in one batch."""

    variance: float = Field(default=1.0, gt=0)  # of the prior on each weight
    iterations: int = Field(default=40, ge=1, le=10_000)  # of L-BFGS, at most


class AdaptSettings(Settings):
    """Of learning from corrections. A 0 for `phrases`, `lm`, `lexicon` or `rate` turns it off."""

    phrases: float = Field(default=2.0, ge=0, le=1000)  # what an occurrence in a correction counts
    phrase_prior: float = Field(default=4.0, gt=0)  # the most that the training text counts
    lm: float = Field(default=1.8, ge=0, le=100)  # the cache LM's weight, in that of the word LM
    lm_priors: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (3000.0, 20.0, 5.0)  # by order
    # It has all that weight once it foresees corrections better by so many nats a word.
    lm_gain: float = Field(default=0.4, ge=0)
    lexicon: float = Field(default=0.3, ge=0, le=100)  # the cache lexicon's weight, in nats
    lexicon_prior: float = Field(default=3.0, gt=0)
    rate: float = Field(default=0.3, ge=0, le=100)  # of the learner, as a share of its training's
    dense_rate: float = Field(default=0.2, ge=0, le=100)  # a further share, for dense weights


class TransductionSettings(Settings):
    """Of the classifiers of a tree transducer."""

    learner: Literal["trees", "linear", "most-frequent"] = "trees"
    penalty: Literal["l1", "l2"] = "l1"
    strength: float = Field(default=1.0, gt=0)  # of the penalty
    candidates: int = Field(default=8, ge=1, le=100)  # answers of each group, such as a word
    rounds: int = Field(default=20, ge=1, le=10_000)  # of boosting
    held_out: int = Field(default=0, ge=0)  # the first so many pairs only measure accuracy
