"""What goes into a table, and how it is estimated."""

from typing import Literal

from pydantic import Field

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
    # The most source words that a rule may cover in translating; glue joins what is longer.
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
    # How the two phrase probabilities are discounted.
    smoothing: Literal["none", "good-turing", "kneser-ney"] = "kneser-ney"
    # What orientation is judged by: the neighbouring words' links, or the words already covered.
    reordering: Literal["none", "word", "hierarchical"] = "hierarchical"
    # Add a half to each orientation's count, or back off to the pair's two sides.
    reordering_smoothing: Literal["add-half", "back-off"] = "back-off"
    # Three more scores, which let tuning distrust rare units.
    count_features: bool = False
    # Give a word that was only extracted inside longer phrases the words that it was linked to.
    single_words: bool = True
    # The most targets kept for a source side, the most frequent first; 0 keeps all.
    keep: int = Field(default=0, ge=0)
    # A phrase pair that was seen once is left out if its source has more words than this.
    # Rules have their own `min_count` instead.
    singleton_length: int = Field(default=20, ge=1)
    # Cut gaps in the phrase pairs, and translate by parsing. Rules have no orientations.
    rules: RuleSettings | None = None
    # Cut each pair into blocks of one source word instead. They have no orientations either.
    blocks: bool = False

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
