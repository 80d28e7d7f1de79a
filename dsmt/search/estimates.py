"""Each option's estimate, by which the search ranks it before its context is known.

Out of context, an LM underrates the words that their neighbours make likely, and a hypothesis
that has such words still to translate trails without cause. So the sentence is first translated
greedily from left to right. An option's `gain` is how much better it scores after that translation
than out of context, and the search expects a share of it.
"""

import numpy as np

from dsmt.btu.table import ENTERING, LEAVING, MONOTONE
from dsmt.core.compile import inline, wide
from dsmt.core.ragged import Array
from dsmt.features.dense import Ledger
from dsmt.lm.automaton import start_state
from dsmt.lm.ensemble import Ensemble
from dsmt.search.context import score_lms
from dsmt.search.forest import NONE
from dsmt.search.future import Moves, best_way
from dsmt.search.options import CLOSING, FIRST_OPTION, Options

# The share of the gain: straight after the word to its left, after a jump, and if that is unknown.
IN_ORDER, AFTER_JUMP, EITHER = 0.7, 0.1, 0.35


@inline
def rank_options(
    options: Options, moves: Moves, lms: Ensemble, ledger: Ledger, states: Array
) -> float:
    """Settle the estimates, and chain each span's options, best first.

    Return what the sentence's end loses out of context. `states` is scratch [position, LM].
    """
    prefixes, spare = moves.heads, len(options.best) + 1
    for position in range(spare):
        prefixes[position] = -np.inf if position else 0.0
    for lm in range(len(lms.streams)):
        states[0, lm] = start_state(lms.cells, lms.streams[lm].base)
    for option in range(FIRST_OPTION, len(options.records)):
        record, ways = options.records[option], options.orientations
        in_context = _after_prefix(options, option, lms, ledger, states)
        onwards = moves.jumps[record.start, moves.limit]
        in_order = ways[option, ENTERING, MONOTONE] + ways[option, LEAVING, MONOTONE] + onwards
        at_best = best_way(ways, option, ENTERING) + best_way(ways, option, LEAVING) + onwards
        record.gain = in_context - record.alone
        record.estimate = record.alone + EITHER * record.gain + at_best
        if prefixes[record.start] + in_context + in_order >= prefixes[record.stop]:
            prefixes[record.stop] = prefixes[record.start] + in_context + in_order
            for lm in range(len(lms.streams)):
                states[record.stop, lm] = states[spare, lm]
    _chain(options.records, options.best)
    closing = options.records[CLOSING]
    closing.gain, closing.estimate = 0.0, closing.alone
    return min(closing.alone - _after_prefix(options, wide(CLOSING), lms, ledger, states), 0.0)


@inline
def _after_prefix(
    options: Options, option: int, lms: Ensemble, ledger: Ledger, states: Array
) -> float:
    """An option's score after the best prefix. The states that it leaves go in the spare row."""
    record = options.records[option]
    before, after = states[record.start], states[len(options.best) + 1]
    return record.score + score_lms(ledger, lms, options, option, before, after)


@inline
def _chain(records: Array, best: Array) -> None:
    for start in range(best.shape[0]):
        for length in range(best.shape[1]):
            best[start, length] = NONE
    for option in range(len(records) - 1, FIRST_OPTION - 1, -1):
        record = records[option]
        before, after = NONE, best[record.start, record.stop - record.start]
        while after != NONE and records[after].estimate > record.estimate:
            before, after = after, records[after].next
        record.next = after
        if before == NONE:
            best[record.start, record.stop - record.start] = option
        else:
            records[before].next = option
