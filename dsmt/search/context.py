"""What an option scores only in context: the LMs, and the templates that cross its left edge.

A node's context is a row of int32: the state of each LM, then the last target words, latest first.
"""

from dsmt.core.compile import inline, wide
from dsmt.core.ragged import Array, Record
from dsmt.features.dense import Ledger, score_lm
from dsmt.features.sites import (
    Scene,
    fire,
    fire_words,
    has_site,
    show_move,
    show_target_word,
)
from dsmt.features.templates import BOUNDARY, COVERED_AFTER, COVERED_BEFORE
from dsmt.lm.automaton import advance
from dsmt.lm.ensemble import Ensemble
from dsmt.search.coverage import is_covered
from dsmt.search.options import CLOSING, Options


@inline
def score_lms(
    ledger: Ledger, lms: Ensemble, options: Options, option: int, before: Array, after: Array
) -> float:
    """An option's LM features after the states `before`. The new states go in `after`."""
    score = 0.0
    for lm in range(len(lms.streams)):
        log_probability, after[lm] = _log_probability(lms, lm, wide(before[lm]), options, option)
        score += score_lm(ledger, lm, log_probability)
    return score


@inline
def _log_probability(
    lms: Ensemble, lm: int, state: int, options: Options, option: int
) -> tuple[float, int]:
    """An option's log probability after `state`, and the state that it leaves."""
    base, record, total = lms.streams[lm].base, options.records[option], 0.0
    for symbol in range(record.first, record.end):
        step = options.walks[symbol, lm]
        score, state = advance(lms.cells, base, state, wide(step.token))
        total += score
        if state == step.state:  # the context has ceased to matter
            return total + step.rest, wide(options.walks[record.end - 1, lm].state)
    return total, state


@inline
def fire_crossing(
    scene: Scene, options: Options, option: int, node: Record, history: Array, count: int
) -> int:
    """Fire the features that read both the option and the node that it extends.

    If there are boundary templates, the option must have been shown.
    """
    record = options.records[option]
    first, stop = wide(record.first), min(record.first + len(history), record.end)
    for back in range(len(history)):
        show_target_word(scene, -1 - back, wide(history[back]))
    for symbol in range(first, stop):
        show_target_word(scene, symbol - first, wide(options.sides.values[symbol]))
    count = fire_words(scene, options.origins[first:stop], True, count)
    if has_site(scene.templates, BOUNDARY) and option != CLOSING:
        show_move(scene, wide(options.records[node.option].stop), wide(record.start))
        scene.values[COVERED_BEFORE] = is_covered(node, record.start - 1)
        scene.values[COVERED_AFTER] = is_covered(node, wide(record.stop))
        count = fire(scene, BOUNDARY, count)
    return count
