"""``dsmt score``"""

from dataclasses import dataclass
from typing import Any

from dsmt.api.arguments import References, Text, parallel_lines, with_references
from dsmt.metrics.scoring import Comparison, Score, compare
from dsmt.metrics.scoring import score as score_lines


@dataclass
class Scores:
    bleu: Score
    chrf: Score
    ter: Score
    baseline: list[Comparison]  # for each metric, the baseline and then the system

    def to_json(self) -> dict[str, Any]:
        scores = {"bleu": self.bleu, "chrf": self.chrf, "ter": self.ter}
        result: dict[str, Any] = {name: each.score for name, each in scores.items()}
        result["length_ratio"] = self.bleu.length_ratio
        result["signatures"] = {name: each.signature for name, each in scores.items()}
        return result | (
            {"comparison": [row._asdict() for row in self.baseline]} if self.baseline else {}
        )

    def __str__(self) -> str:
        lines = [each.summary for each in (self.bleu, self.chrf, self.ter)]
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
    comparison = []
    if baseline is not None:
        other = [row[1] for row in parallel_lines([lines, baseline], encoding)]
        comparison = compare({"baseline": other, "system": lines}, lists, tokenized=tokenized)
    bleu, chrf, ter = score_lines(lines, lists, tokenized=tokenized)
    return Scores(bleu, chrf, ter, comparison)
