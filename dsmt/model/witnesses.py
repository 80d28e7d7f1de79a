"""Words that translators never leave out, such as negations, and how a translation shows them.

A word's *witnesses* are the target words that stand for it: "nicht", "kein" and "ohne" for "not".
Where nearly every training pair with the word has one, a translation without any has lost it, most
often through a phrase pair that was cut from its neighbour. The segment is then searched again,
under the constraint that keeps numbers: the word must be linked to a witness.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from dsmt.core.ragged import Array, Ragged, offsets_of, stable_order
from dsmt.search.constraints import ORDINARY, constrain
from dsmt.search.forest import Sentence
from dsmt.text.literals import LABELS
from dsmt.text.vocabulary import Vocabulary

_FEWEST_PAIRS, _MOST_PAIRS, _MOST_WORDS = 20, 2000, 3000  # for a word; read of it; examined
_NEARLY_ALWAYS, _DOUBTS = 0.84, 4  # each word starts with so many pairs that lack a witness
_LEAST_LIFT = 2.0  # how much likelier a witness is where the word is than elsewhere
_ALTERNATIVE = 0.5  # a witness stands without the earlier ones this often
_STEM = 4  # letters
COSTLIEST = 6.0  # nats of every probability that are worth giving up to keep a word
_VALUE = 2  # no literal has an even value


def learn_witnesses(
    source: Ragged, target: Ragged, links: Ragged, vocabularies: tuple[Vocabulary, Vocabulary]
) -> Ragged:
    """The witnesses of each source word. Marks and labels have none.

    Source words share their evidence if they differ only in case, and target words if they share
    a stem.
    """
    words = vocabularies[0].words
    kinds = _firsts(map(str.casefold, words))
    stems = _firsts(word.casefold()[:_STEM] for word in vocabularies[1].words)
    source = source.with_values(kinds[source.values])
    counts, of_stems = np.bincount(source.values), np.bincount(stems[target.values])
    pairs = np.repeat(np.arange(source.size, dtype=np.int32), source.lengths)
    pairs_of, found = Ragged(pairs[stable_order(source.values)], offsets_of(counts)), {}
    for word in np.argsort(-counts, kind="stable")[:_MOST_WORDS].tolist():
        rows = pairs_of.row(word)[np.diff(pairs_of.row(word), prepend=-1) != 0]
        is_word = words[word] not in LABELS and any(map(str.isalpha, words[word]))
        if is_word and len(rows) >= _FEWEST_PAIRS:
            rows = rows[:: len(rows) // _MOST_PAIRS + 1]
            targets = target.take(rows)
            linked = _linked_to(word, source.take(rows), targets, links.take(rows))
            stemmed = targets.with_values(stems[targets.values])
            shown = _witnessing_stems(stemmed, stems[linked], of_stems, target.size)
            found[word] = np.unique(linked[np.isin(stems[linked], shown)]).tolist()
    return Ragged.from_rows(found.get(kind, ()) for kind in kinds.tolist())


def _firsts(labels: Iterable[str]) -> Array:
    """For each label, where it first stands."""
    firsts: dict[str, int] = {}
    return np.array([firsts.setdefault(label, at) for at, label in enumerate(labels)], np.int32)


def _linked_to(word: int, source: Ragged, target: Ragged, links: Ragged) -> Array:
    owners = np.repeat(np.arange(links.size), links.lengths)
    is_own = source.values[source.offsets[owners] + links.values["source"]] == word
    return target.values[(target.offsets[owners] + links.values["target"])[is_own]]


def _witnessing_stems(targets: Ragged, linked: Array, counts: Array, pairs: int) -> list[int]:
    """The stems that show a word in nearly all its `targets`, or none. `counts` are of all `pairs`.

    The stems that are `linked` to it are tried from the most telling on. Each must mostly stand
    where no earlier one does, so the "kann" of "kann nicht" is no witness of "cannot".
    """
    candidates, times = np.unique(linked, return_counts=True)
    candidates = candidates[times > 1]  # a single link would vouch for just its own pair
    candidates = candidates[(times[times > 1] > 2) | (counts[candidates] <= 4)]
    has = np.zeros((len(candidates), targets.size), bool)
    places = np.flatnonzero(np.isin(targets.values, candidates))
    owners = targets.offsets.searchsorted(places, "right") - 1
    has[candidates.searchsorted(targets.values[places]), owners] = True
    shares, chances = has.mean(axis=1), counts[candidates] / pairs
    chosen, is_shown = [], np.zeros(targets.size, bool)
    for each in np.argsort(chances - shares, kind="stable").tolist():
        is_alternative = (has[each] & ~is_shown).sum() >= _ALTERNATIVE * has[each].sum()
        if is_alternative and shares[each] >= _LEAST_LIFT * chances[each]:
            chosen.append(candidates[each])
            is_shown |= has[each]
    return chosen if is_shown.sum() >= _NEARLY_ALWAYS * (targets.size + _DOUBTS) else []


def lost_words(
    witnesses: Mapping[int, Collection[int]], source: list[int], target: list[int]
) -> set[int]:
    """The words of the `source` that occur more often than their witnesses do in the `target`."""
    counts = Counter(filter(witnesses.__contains__, source))
    return {w for w, n in counts.items() if sum(map(witnesses[w].__contains__, target)) < n}


def demanding(
    sentence: Sentence, lost: set[int], witnesses: Mapping[int, Collection[int]]
) -> Sentence:
    """The sentence, with the constraint that each `lost` word is linked to a witness."""
    constraints, is_lost = sentence.constraints, np.isin(sentence.words, list(lost))
    if not len(constraints.places):
        constraints = constrain(constraints, _VALUE * is_lost)
    places, spelt = constraints.places.copy(), np.full(len(constraints.target_values), ORDINARY)
    values = places["value"][:-1]
    values[is_lost & (values == ORDINARY)] = _VALUE
    spelt[: len(constraints.spelt_values)] = constraints.spelt_values
    spelt[[each for word in lost for each in witnesses[word]]] = _VALUE
    return sentence._replace(constraints=constraints._replace(places=places, spelt_values=spelt))
