"""The settings of training on the bitext."""

from typing import Literal

from pydantic import Field

from dsmt.core.settings import Settings
from dsmt.metrics.gains import GainName


class LearnSettings(Settings):
    epochs: int = Field(0, ge=0, le=1000)  # passes over the bitext; 0 skips this stage
    folds: int = Field(5, ge=1, le=100)  # 1 decodes each pair with models that have seen it
    target: Literal["local", "hope"] = "hope"  # which candidate to update towards
    rule: Literal["perceptron", "hope-fear", "hope-fear-mira"] = "hope-fear"
    gain: GainName = "smoothed"
    step: Literal["plain", "adagrad"] = "adagrad"
    rate: float = Field(0.1, gt=0)  # for sparse weights
    dense_rate: float = Field(0.02, ge=0)
    aggressiveness: float = Field(0.01, gt=0)  # MIRA's C
    average: bool = True
    start_norm: float = Field(5.0, ge=0)  # the L1 norm of the starting dense weights
    beam: int = Field(50, ge=1, le=100_000)
    kbest: int = Field(100, ge=1, le=10_000)
    batch: int = Field(32, ge=1, le=10_000)  # sentences decoded with the same weights
