"""The settings of word alignment."""

from typing import Literal

from pydantic import Field

from dsmt.core.settings import Settings

Symmetrisation = Literal["intersection", "union", "grow-diag-final-and", "posterior"]


class AlignSettings(Settings):
    """How links are learnt, and how many are kept."""

    # Passes of EM for IBM Model 1.
    ibm1_iterations: int = Field(default=2, ge=1, le=100)
    # Passes of EM for the HMMs.
    hmm_iterations: int = Field(default=5, ge=1, le=100)
    # Words that begin with this many equal letters share statistics.
    stem_length: int = Field(default=5, ge=1, le=100)
    # A link counts as the product of its two posteriors, to this power. Lower is kinder to
    # one-to-many links, such as those of a compound.
    agreement: float = Field(default=1.0, ge=0.5, le=1)
    # The HMMs' odds of the empty word against a jump. Lower gives more links.
    empty_odds: float = Field(default=0.35, ge=0.001, le=10)
    # How the two directions become one set of links.
    symmetrisation: Symmetrisation = "grow-diag-final-and"
    # The posterior that a link must exceed. Lower gives more links.
    threshold: float = Field(default=0.4, ge=0, lt=1)
