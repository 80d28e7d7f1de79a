"""The settings that only the chart decoder reads."""

from pydantic import Field

from dsmt.core.settings import Settings


class ChartSettings(Settings):
    # A cell's beam shrinks by a factor of e for every so many nats, of every probability, by which
    # its best parse trails the sentence's. 0 gives every cell the whole beam.
    patience: float = Field(default=1.0, ge=0)
    # Seek the translation whose derivations have the most probability together, not the best
    # derivation. A translation then scores the logarithm of that sum.
    sum_derivations: bool = False
