"""Each option's estimate, by which the search ranks it before its context is known.

Out of context, an LM underrates the words that their neighbours make likely, and a hypothesis
that has such words still to translate trails without cause. So the sentence is first translated
greedily from left to right, and an option's estimate is the mean of its score after that
translation and its score out of context.
"""

import numpy as np

from dsmt.btu.table import ENTERING, LEAVING, MONOTONE
from dsmt.core.compile import inline, routine, wide
from dsmt.core.ragged import Array
from dsmt.features.dense import Ledger
from dsmt.lm.automaton import start_state
from dsmt.lm.ensemble import Ensemble
from dsmt.search.context import score_lms
from dsmt.search.forest import NONE
from dsmt.search.options import CLOSING, FIRST_OPTION, Options


def rank_options(options: Options, lms: Ensemble, ledger: Ledger) -> float:
    """Settle the estimates, and chain each span's options, best first.

    Return what the sentence's end loses out of context.
    """
    positions = len(options.best) + 1
    states = np.empty((positions + 1, len(lms.streams)), np.int32)
    return _rank(options, lms, ledger, np.empty(positions), states)


@routine
def _rank(options: Options, lms: Ensemble, ledger: Ledger, prefixes: Array, states: Array) -> float:
    """`prefixes` and `states` get the score and the LMs' states of each best prefix."""
    for position in range(len(prefixes)):
        prefixes[position] = -np.inf if position else 0.0
    for lm in range(len(lms.streams)):
        states[0, lm] = start_state(lms.cells, lms.streams[lm].base)
    for option in range(FIRST_OPTION, len(options.records)):
        record, ways = options.records[option], options.orientations[option]
        score = _after_prefix(options, option, lms, ledger, states)
        record.estimate = (record.estimate + score) / 2
        score += prefixes[record.start] + ways[ENTERING, MONOTONE] + ways[LEAVING, MONOTONE]
        if score >= prefixes[record.stop]:
            prefixes[record.stop] = score
            for lm in range(len(lms.streams)):
                states[record.stop, lm] = states[len(prefixes), lm]
    _chain(options.records, options.best)
    in_context = _after_prefix(options, wide(CLOSING), lms, ledger, states)
    return min(options.records[CLOSING].estimate - in_context, 0.0)


@inline
def _after_prefix(
    options: Options, option: int, lms: Ensemble, ledger: Ledger, states: Array
) -> float:
    """An option's score after the best prefix. The states that it leaves go in the last row."""
    record = options.records[option]
    before, after = states[record.start], states[len(states) - 1]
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
