"""What goes into a table, and how it is estimated."""

from typing import Literal, Self

from pydantic import Field, model_validator

from dsmt.core.settings import Settings

_STANDARD_SCORES = (
    "p(source|target)",
    "lex(source|target)",
    "p(target|source)",
    "lex(target|source)",
)
_COUNT_SCORES = ("rarity", "seen once", "seen twice")
_RULE_SCORES = ("has gaps", "swaps gaps")


class RuleSettings(Settings):
    # The most words and gaps on a rule's source side.
    max_symbols: int = Field(default=5, ge=1, le=10)
    max_gaps: int = Field(default=2, ge=0, le=2)
    # The longest source span that a rule may cover in decoding; the glue rule joins longer ones.
    max_span: int = Field(default=20, ge=1, le=50)
    # The fewest links between the words of a rule with gaps.
    min_links: int = Field(default=0, ge=0)
    # Cut gaps only in phrase pairs that have no unlinked word at an edge.
    tight: bool = False
    # Leave out rules with gaps that were seen less often.
    min_count: int = Field(default=2, ge=1)


class TableSettings(Settings):
    # The most words on either side of a phrase pair.
    max_length: int = Field(default=7, ge=1, le=20)
    # The smoothing of the two phrase translation probabilities.
    smoothing: Literal["none", "good-turing", "kneser-ney"] = "kneser-ney"
    # The lexicalised reordering model: word-based as in Moses, or hierarchical.
    reordering: Literal["none", "word", "hierarchical"] = "hierarchical"
    # Add 0.5 to each orientation's count, or back off to the source and target phrases' counts.
    reordering_smoothing: Literal["add-half", "back-off"] = "back-off"
    # Three more features, which let tuning penalise rare units.
    count_features: bool = False
    # If a word was extracted only inside longer phrases, pair it with the words aligned to it.
    single_words: bool = True
    # The most translations kept for a source side, the most frequent first; 0 keeps all.
    keep: int = Field(default=0, ge=0)
    # A phrase pair that was seen once is left out if its source has more words than this.
    # Rules have their own `min_count` instead.
    singleton_length: int = Field(default=20, ge=1)
    # Store each log probability in one byte.
    quantise: bool = False
    # Extract hierarchical rules, for the chart decoder. Rules have no orientations.
    rules: RuleSettings | None = None
    # Extract blocks of one source word, for the local model. They have no orientations either.
    blocks: bool = False

    @model_validator(mode="after")
    def _has_one_kind_of_unit(self) -> Self:
        if self.blocks and self.rules:
            raise ValueError("a table holds either blocks or rules")
        return self

    @property
    def score_names(self) -> tuple[str, ...]:
        """The columns of `Table.scores`: the first four are Moses', in its order."""
        counts = _COUNT_SCORES if self.count_features else ()
        return _STANDARD_SCORES + counts + (_RULE_SCORES if self.rules else ())

    @property
    def orientations(self) -> int:
        kind = "none" if self.rules or self.blocks else self.reordering
        return {"none": 0, "word": 3, "hierarchical": 4}[kind]


# What Moses' training script does by default, with msd-bidirectional-fe reordering.
AS_MOSES = TableSettings(
    smoothing="none", reordering="word", reordering_smoothing="add-half", single_words=False
)
