"""The settings of training on the bitext. Combinations that make no sense are refused."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from dsmt.core.settings import Settings
from dsmt.metrics.gains import GainName
from dsmt.search.model import MAX_BEAM

TargetName = Literal["hope", "local", "bold", "hybrid", "max-bleu", "max-violation"]
FORCED_TARGETS = ("bold", "hybrid", "max-bleu")


class LearnSettings(Settings):
    epochs: int = Field(0, ge=0, le=1000)  # passes over the bitext; 0 skips this stage
    folds: int = Field(5, ge=1, le=100)  # 1 decodes each pair with models that have seen it

    # Which pairs are learnt from. The generative models count them all.
    shortest: int = Field(1, ge=1)  # words on each side
    longest: int = Field(255, ge=1)
    overlap: int = Field(20, ge=0)  # pairs kept for each n-gram of a given text; 0 keeps all
    pairs: int = Field(0, ge=0)  # a random sample of so many; 0 takes all

    # What to update towards: see `dsmt.learn.targets`.
    target: TargetName = "hope"
    oracles: int = Field(1, ge=1, le=100)  # how many targets, for rules that take several
    keep: tuple[Literal["oracles", "bests"], ...] = ()  # candidates again in later epochs
    derivation: Literal["best", "most-units"] = "best"  # of a reference that has several

    # How good a translation is, and what it loses against the target.
    gain: GainName = "smoothed"
    loss: Literal["difference", "weighted"] = "difference"

    # Which way to move: see `dsmt.learn.rules`.
    rule: Annotated[str, AfterValidator(lambda name: name.replace("_", "-"))] = "hope-fear"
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
    batch: int = Field(32, ge=1, le=10_000)  # sentences decoded with the same weights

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
        rule, target = self.rule, self.target
        if self.shortest > self.longest:
            yield "no pair is at least `shortest` and at most `longest` words long"
        if target in ("hope", "local") and self.kbest == 1:
            yield f"the {target} target is chosen from the k-best list, so kbest must exceed 1"
        if target == "max-violation" and rule != "perceptron":
            yield "max-violation compares prefixes, which have no BLEU: it needs rule = perceptron"
        if rule.endswith("mira") and self.step == "adagrad":
            yield "MIRA works out the length of its own step, so it needs step = plain"
        if self.loss == "weighted" and rule in ("perceptron", "expected-bleu", "likelihood"):
            yield f"the {rule} rule has no loss to weight"
        if self.oracles > 1 and rule in ("perceptron", "hope-fear", "hope-fear-mira", "likelihood"):
            yield f"the {rule} rule takes one oracle; mira and cost-margin take several"
        if rule == "expected-bleu" and (
            target == "local" or (self.oracles > 1 and target == "hope")
        ):
            yield "expected-bleu weighs the whole list and has no target in it; choose another rule"
        if self.rivals > 1 and rule != "mira":
            yield "only the mira rule takes several rivals"
        if self.keep and (rule == "likelihood" or target == "max-violation"):
            yield "likelihood and max-violation work on the forest, so no candidate can be kept"
        if self.shards > 1 and self.remembers:
            yield "shards share only their weights, so they can keep no candidates or oracles"
        if self.most_features and self.shards == 1:
            yield "most_features selects across shards; with one shard, use l1 or min_count"
        if self.derivation != "best" and (target not in FORCED_TARGETS or rule == "likelihood"):
            yield (
                f"only the targets {', '.join(FORCED_TARGETS)} choose among a reference's "
                "derivations, and likelihood sums them"
            )
