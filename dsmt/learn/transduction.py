"""Learning a tree transducer (Wellington et al. 2006). Training never decodes.

The word links cut a target sentence into one block for each source word. The target's tree over
those blocks then answers every question of `dsmt.search.tree_decisions`.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from dsmt.btu.blocks import cut_blocks
from dsmt.core.errors import DsmtError
from dsmt.core.hashing import fingerprints
from dsmt.core.parallel import chunks
from dsmt.core.progress import log
from dsmt.core.ragged import Array, Ragged
from dsmt.features.tree_views import code_of
from dsmt.learn.classifiers import fit_classifier
from dsmt.learn.settings import TransductionSettings
from dsmt.search.classifier import NO_ANSWER, Classifier, Events
from dsmt.search.forest import Sentence
from dsmt.search.model import DecoderModels
from dsmt.search.tree_decisions import DECISIONS, Questions, Transducer, family_pairs, moves
from dsmt.text.trees import Tree, regroup

_EVENTS_AT_ONCE = 5000  # each is followed through a hundred trees or more


class TreePair(NamedTuple):
    source: Sentence
    target: Array
    target_tree: Tree
    spans: list[tuple[int, int]]  # each source word's block is target[start:stop]


class Answered(NamedTuple):
    events: Events
    answers: Array

    @classmethod
    def concatenate(cls, parts: Sequence[Answered]) -> Answered:
        events, answers = zip(*parts)
        return cls(Events(*map(np.concatenate, zip(*events))), np.concatenate(answers))


def block_spans(
    source: Ragged, target: Ragged, links: Ragged, pairs: Array
) -> dict[int, list[tuple[int, int]]]:
    """The `spans` of each of the `pairs` that has links."""
    boxes, found = cut_blocks(source, target, links, pairs), dict[int, list[tuple[int, int]]]()
    boxes = boxes[np.lexsort((boxes["source_start"], boxes["pair"]))]
    for pair, start, stop in boxes[["pair", "target_start", "target_stop"]].tolist():
        found.setdefault(pair, []).append((start, stop))
    return found


def read_answers(models: DecoderModels, pair: TreePair) -> list[Answered]:
    """Those of each of the `DECISIONS`. A word with an empty block has no node to decide about."""
    questions, spans = Questions(models, pair.source), pair.spans
    blocks = Ragged.from_rows(pair.target[start:stop].tolist() for start, stop in spans)
    tree = regroup(pair.target_tree, [""] * len(spans), [range(*span) for span in spans])
    heads, has_node = [word.head for word in tree], blocks.lengths > 0
    nodes = questions.of_nodes().take(has_node)
    fits = moves(pair.source.tree) == np.array(heads)[:, None]
    pairs = [each for each in family_pairs(heads) if has_node[each[0]] and has_node[each[1]]]
    swaps = [spans[second] < spans[first] for first, second, _ in pairs]
    return [
        Answered(questions.of_words(), fingerprints(blocks)),
        Answered(nodes, np.where(fits.any(axis=1), fits.argmax(axis=1), NO_ANSWER)[has_node]),
        Answered(nodes, np.array([code_of(word.relation) for word in tree])[has_node]),
        Answered(questions.of_pairs(pairs), np.array(swaps, np.int64)),
    ]


def fit_transducer(
    models: DecoderModels, pairs: Sequence[TreePair], settings: TransductionSettings, jobs: int
) -> tuple[Transducer, dict[str, Any]]:
    """The transducer, and a record of each classifier's size and accuracy."""
    if settings.held_out >= len(pairs):
        raise DsmtError(
            f"transduction.held_out leaves none of the {len(pairs):,} linked pairs to learn from."
        )

    def answered(some: Iterable[TreePair]) -> list[Answered]:
        return list(map(Answered.concatenate, zip(*(read_answers(models, each) for each in some))))

    classifiers, record = {}, dict[str, Any]()
    for name, (events, answers) in zip(DECISIONS, answered(pairs[settings.held_out :])):
        log.info("Fitting the classifier of %s to %s decisions", name, f"{len(answers):,}")
        classifiers[name] = fit_classifier(events, answers, settings, jobs)
        record[name] = {"size": classifiers[name].size}
    for name, held_out in zip(DECISIONS, answered(pairs[: settings.held_out])):
        record[name] |= _accuracy(classifiers[name], held_out)
    record["size"] = sum(each.size for each in classifiers.values())
    names = sorted({word.relation for pair in pairs for word in pair.target_tree})
    return Transducer(**classifiers, relation_names=names), record


def is_right(classifier: Classifier, held_out: Answered) -> Array:
    """For each event. A head that no move reaches counts as wrong."""
    events, answers = held_out
    parts = (events.take(np.array(rows)) for rows in chunks(len(answers), _EVENTS_AT_ONCE))
    predicted = np.concatenate([answers[:0], *map(classifier.predict, parts)])
    return (predicted == answers) & (answers != NO_ANSWER)


def _accuracy(classifier: Classifier, held_out: Answered) -> dict[str, float]:
    count = len(held_out.answers)
    return {
        "decisions": count,
        "accuracy": 100 * is_right(classifier, held_out).sum() / max(count, 1),
    }
