"""``dsmt score``"""

from dataclasses import dataclass
from itertools import chain
from typing import Any

from dsmt.api.arguments import References, Text, parallel_lines, with_references
from dsmt.core.errors import DsmtError
from dsmt.core.progress import log
from dsmt.metrics.additive import MetricName
from dsmt.metrics.scoring import METRICS, Comparison, Score, compare
from dsmt.metrics.scoring import score as score_lines
from dsmt.text.tokeniser import is_segmented, unspaced_share

MAX_TER_WORDS = 500  # in a line; the search for shifts takes minutes on a whole document


@dataclass
class Scores:
    bleu: Score
    chrf: Score
    ter: Score | None  # None if a line is too long for it
    baseline: list[Comparison]  # for each metric, the baseline and then the system

    @property
    def _named(self) -> dict[str, Score]:
        return {name: each for name in METRICS if (each := getattr(self, name))}

    def to_json(self) -> dict[str, Any]:
        result: dict[str, Any] = {name: each.score for name, each in self._named.items()}
        result["length_ratio"] = self.bleu.length_ratio
        result["signatures"] = {name: each.signature for name, each in self._named.items()}
        return result | (
            {"comparison": [row._asdict() for row in self.baseline]} if self.baseline else {}
        )

    def __str__(self) -> str:
        lines = [each.summary for each in self._named.values()]
        for before, after in zip(self.baseline[::2], self.baseline[1::2]):
            lines.append(
                f"{after.metric}: {after.score - before.score:+.2f} against the baseline's "
                f"{before.score:.2f}, p = {after.p_value:.3f} by paired bootstrap"
            )
        return "\n".join(lines)


def score(
    hypotheses: Text,
    references: References,
    *,
    tokenized: bool = False,
    baseline: Text | None = None,
    encoding: str = "utf-8",
) -> Scores:
    """BLEU, chrF and TER by sacrebleu and, given a `baseline`'s output, paired significance."""
    lines, lists = with_references(hypotheses, references, encoding)
    if not lines:
        raise DsmtError("There are no lines to score.")
    rows = [] if baseline is None else parallel_lines([lines, baseline], encoding)
    other = [row[1] for row in rows]
    options: dict[str, Any] = {
        "tokenized": tokenized,
        "metrics": _fitting_metrics([*chain(*lists), *lines, *other]),
    }
    comparison = compare({"baseline": other, "system": lines}, lists, **options) if other else []
    bleu, chrf, *ter = score_lines(lines, lists, **options)
    return Scores(bleu, chrf, ter[0] if ter else None, comparison)


def _fitting_metrics(lines: list[str]) -> list[MetricName]:
    sample = "\n".join(lines[:100])
    if unspaced_share(sample) > 0.5 and not is_segmented(sample):
        log.warning("This text has no spaces between its words, so only chrF means anything.")
    if max(len(line.split()) for line in lines) > MAX_TER_WORDS:
        log.warning("TER is left out, since a line has more than %d words.", MAX_TER_WORDS)
        return ["bleu", "chrf"]
    return ["bleu", "chrf", "ter"]
