"""Scores of text as they are reported: by sacrebleu (Post 2018), each with its signature.

``references[i]`` is always the list of the references of ``hypotheses[i]``. So ``[[r1], [r2]]`` is
two sentences with a reference each, and ``[[r1, r2]]`` is one sentence with two. (sacrebleu's own
functions take the transpose.)

>>> references = [["the cat sat down"], ["it slept", "it lay"]]
>>> bleu, chrf, ter = score(["the cat sat down", "it slept"], references)
>>> bleu.metric, round(bleu.score, 1), bleu.length_ratio
('BLEU', 100.0, 1.0)
"""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple, get_args

lazy from sacrebleu.metrics import BLEU, CHRF, TER
lazy from sacrebleu.significance import PairedTest

from dsmt.core.errors import DsmtError
from dsmt.metrics.additive import MetricName

METRICS: tuple[MetricName, ...] = get_args(MetricName)


class Score(NamedTuple):
    metric: str  # as sacrebleu names it: BLEU, chrF2, TER
    score: float  # in points; lower is better for TER
    signature: str
    length_ratio: float | None  # for BLEU
    summary: str  # sacrebleu's own line, with the signature


class Comparison(NamedTuple):
    system: str
    metric: str
    score: float
    p_value: float | None  # of the difference from the baseline; None for the baseline itself
    interval: float | None  # half the width of the score's 95% interval, from the bootstrap
    signature: str


def score(
    hypotheses: Sequence[str],
    references: Sequence[Sequence[str]],
    *,
    tokenized: bool = False,
    metrics: Sequence[MetricName] = METRICS,
) -> list[Score]:
    """The corpus score under each metric. `tokenized` text is split on white space alone."""
    _check(hypotheses, references, "hypotheses")
    streams, scores = list(zip_longest(*references)), []
    for scorer in _scorers(metrics, tokenized).values():
        result, signature = scorer.corpus_score(hypotheses, streams), str(scorer.get_signature())
        ratio, summary = getattr(result, "ratio", None), result.format(signature=signature)
        scores.append(Score(result.name, result.score, signature, ratio, summary))
    return scores


def compare(
    systems: Mapping[str, Sequence[str]],
    references: Sequence[Sequence[str]],
    *,
    tokenized: bool = False,
    metrics: Sequence[MetricName] = METRICS,
) -> list[Comparison]:
    """Test each system against the first, by 1,000 paired bootstrap samples (Koehn 2004)."""
    if len(systems) < 2:
        raise DsmtError("A comparison needs a baseline and at least one other system.")
    for name, hypotheses in systems.items():
        _check(hypotheses, references, f"hypotheses in {name}")
    scorers, streams = _scorers(metrics, tokenized), list(zip_longest(*references))
    signatures, results = PairedTest(list(systems.items()), scorers, streams, "bs")()
    comparisons = []
    for metric, signature in signatures.items():
        column: list[Any] = results[metric]
        for system, result in zip(systems, column):
            # sacrebleu counts only strictly wider gaps, and so finds a gap of zero significant.
            tied = result is not column[0] and result.score == column[0].score
            p_value = 1.0 if tied else result.p_value
            interval = None if result.ci is None else float(result.ci)
            row = Comparison(system, metric, result.score, p_value, interval, str(signature))
            comparisons.append(row)
    return comparisons


def _scorers(metrics: Sequence[MetricName], tokenized: bool) -> dict[str, Any]:
    if not metrics or not set(metrics) <= set(METRICS):
        raise DsmtError(f"The metrics must be a list of some of {', '.join(METRICS)}.")
    bleu = BLEU(tokenize="none" if tokenized else "13a", force=tokenized)
    return {name: {"bleu": bleu, "chrf": CHRF(), "ter": TER()}[name] for name in metrics}


def _check(hypotheses: Sequence[str], references: Sequence[Sequence[str]], name: str) -> None:
    if not _is_text(hypotheses):
        raise DsmtError(f"The {name} must be a list of strings, with at least one.")
    shape = "Give a list of references for each sentence, as in [[r1], [r2], [r3]]."
    if not isinstance(references, Sequence) or not all(map(_is_text, references)):
        raise DsmtError(f"The references are not lists of one or more strings. {shape}")
    if len(hypotheses) != len(references):
        raise DsmtError(
            f"There are {len(hypotheses)} {name} but references for {len(references)}. {shape}"
        )


def _is_text(lines: object) -> bool:
    if isinstance(lines, str) or not isinstance(lines, Sequence):
        return False
    return len(lines) > 0 and all(isinstance(line, str) for line in lines)


def sentence_scores(
    hypotheses: Sequence[str], references: Sequence[Sequence[str]], tokenized: bool
) -> list[Any]:
    """sacrebleu's BLEU of each sentence."""
    scorer = BLEU(tokenize="none" if tokenized else "13a", effective_order=True)
    return list(map(scorer.sentence_score, hypotheses, references))


def sentence_chrf(hypothesis: str, references: Sequence[str]) -> float:
    return float(CHRF().sentence_score(hypothesis, references).score)
