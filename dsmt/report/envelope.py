"""The picture behind MERT (Och 2003): as one weight varies, each candidate's score is a line."""

from collections.abc import Sequence

import numpy as np

from dsmt.core.errors import DsmtError
from dsmt.core.ragged import Array
from dsmt.metrics.bleu import bleu
from dsmt.metrics.scoring import sentence_scores
from dsmt.model.translation import KBestList
from dsmt.report.figures import COLOURS, drawing, picture
from dsmt.report.pages import Picture
from dsmt.report.significance import statistics_of

_POINTS = 1001  # more than a plot has pixels


def plot_envelope(
    lists: Sequence[KBestList], references: Sequence[Sequence[str]], feature: str
) -> Picture:
    """Vary the weight of a dense `feature`. `references[i]` are those of `lists[i]`.

    Above: the first list's lines and their upper envelope. Below: the corpus BLEU of the leaders.
    """
    if not lists or len(lists) != len(references) or any(isinstance(r, str) for r in references):
        raise DsmtError("Give some k-best lists, and a list of references for each.")
    parts = lists[0][0].model.parts
    if feature not in parts.dense_names:
        raise DsmtError(f"'{feature}' is no dense feature. Choose from {parts.dense_names}.")
    now = parts.weights.dense[parts.dense_names.index(feature)]
    reach = 3 * np.median(np.abs(parts.weights.dense)) + abs(now)
    steps = np.linspace(-reach, reach, _POINTS)
    totals = np.zeros(1)
    for candidates, wanted in zip(lists, references):
        texts = [each.text for each in candidates]
        scores = sentence_scores(texts, [wanted] * len(texts), parts.target.tokenized)
        leaders = _lines(candidates, feature, steps).argmax(axis=1)
        totals = totals + np.array(statistics_of(scores))[leaders]
    with drawing(8, 6) as figure:
        above, below = figure.subplots(2, sharex=True, height_ratios=[2, 1])
        lines = _lines(lists[0], feature, steps)
        lines -= lines.mean(axis=1, keepdims=True)  # a shear, which leaves every corner in place
        above.plot(now + steps[[0, -1]], lines[[0, -1]], color="0.8", linewidth=0.6)
        leaders = lines.argmax(axis=1)
        for place, leader in enumerate(dict.fromkeys(leaders.tolist())):
            leads, colour = leaders == leader, COLOURS[place % len(COLOURS)]
            label = f"{leader + 1}. {lists[0][leader].text[:90]}"
            above.plot(now + steps[leads], lines[leads, leader], color=colour, lw=3, label=label)
        figure.legend(loc="outside upper left", fontsize=9)
        above.set_ylabel("Score, less the list's mean")
        below.plot(now + steps, 100 * bleu(totals), color="0.2", drawstyle="steps-mid")
        below.set(xlabel=f"Weight of {feature} (dotted: the model's)", ylabel="BLEU of all lists")
        for axes in (above, below):
            axes.axvline(now, color="0.4", linestyle=":")
        return picture(figure)


def _lines(candidates: KBestList, feature: str, steps: Array) -> Array:
    """[step, candidate]: the scores, were the feature's weight greater by each step."""
    slopes = [each.features[feature] for each in candidates]
    return np.array([each.score for each in candidates]) + np.outer(steps, slopes)
