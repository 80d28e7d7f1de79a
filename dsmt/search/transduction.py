"""Reading translations off a transduced tree, which Wellington et al. (2006) did not do.

The classifiers of `tree_decisions` give the target tree's shape, and so an order of the source
words. In that order they are translated one by one, by the beam decoder without reordering. Its
lattice is then rescored with the word classifier's log probabilities, which are one dense feature.
Alone, that feature picks each word's likeliest block; a recipe may add LMs and tune their weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dsmt.core.hashing import fingerprints
from dsmt.core.ragged import Array, Ragged, offsets_of
from dsmt.features.templates import Templates
from dsmt.features.tree_views import code_of
from dsmt.features.weights import Weights
from dsmt.search.classifier import NO_ANSWER
from dsmt.search.constraints import NOWHERE, Constraints, constrain
from dsmt.search.forest import Sentence, Step
from dsmt.search.kbest import k_best
from dsmt.search.listing import search_each
from dsmt.search.local import PRIOR, LocalSearch
from dsmt.search.model import DecoderModels, SearchSettings, no_annotations
from dsmt.search.phrase_decoder import PhraseDecoder
from dsmt.search.tree_decisions import SWAP, Questions, attach, family_pairs, linearise
from dsmt.text.trees import UNSPECIFIED, Tree, Word, regroup

_NO_CANDIDATE = -10.0  # what a block scores, beside its log relative frequency, if it is none


class TreeDecoder:
    """The templates of `models` are the transducer's. Any `sparse` ones are scored by the beam."""

    def __init__(self, models: DecoderModels, settings: SearchSettings, sparse: Templates) -> None:
        self.models = models
        bare = models._replace(templates=sparse, annotations=no_annotations)
        monotone = settings.model_copy(update={"distortion_limit": 0, "threshold": 0.0})
        self._beam = PhraseDecoder(bare, monotone)

    def search(
        self, sentence: Sentence, weights: Weights, reference: Array | None = None
    ) -> TreeSearch:
        layout, transducer = self.models.layout, self.models.transducer
        assert transducer
        questions = Questions(self.models, sentence)
        heads = attach(sentence.tree, *transducer.heads.scores(questions.of_nodes()))
        swaps = transducer.order.predict(questions.of_pairs(family_pairs(heads))) == SWAP
        wanted = _with_marks_last(linearise(heads, swaps.tolist()), sentence.tokens)
        order = allowed_order(wanted, sentence.constraints)

        own = layout["transduction"].start
        guide = weights.dense + layout.vector({PRIOR: weights.dense[own]})
        lattice = self._beam.search(
            _reordered(sentence, order), weights._replace(dense=guide), reference
        )
        edges, options = lattice.forest.edges, lattice.problem.options
        features = lattice.features(np.arange(len(edges)))
        dense, chosen = features.dense, options.records[edges["side"]]
        is_block = chosen["unit"] >= 0
        places = np.array(order, np.int64)[chosen["start"][is_block]]
        blocks = fingerprints(self.models.table.targets.take(chosen["unit"][is_block]))
        candidates, scores = transducer.words.scores(questions.of_words())
        found = np.where(candidates[places] == blocks[:, None], scores[places], -np.inf).max(axis=1)
        others = _NO_CANDIDATE + dense[is_block, layout[PRIOR].start]
        dense[is_block, own] = np.where(found > -np.inf, found, others)
        forest = lattice.forest.rescored(features.scores(weights))
        return TreeSearch(forest, dense, lattice, self.models, sentence, heads, order)

    lists = search_each


@dataclass
class TreeSearch(LocalSearch):
    models: DecoderModels
    sentence: Sentence
    heads: list[int]  # in the target tree, by source position
    order: list[int]

    def steps(self, derivation: Array) -> list[Step]:
        steps = []
        for step in self.lattice.steps(derivation):
            place = self.order[step.start]
            links = tuple((place, target) for _, target in step.links)
            steps.append(step._replace(start=place, stop=place + 1, links=links))
        return steps

    @cached_property
    def tree(self) -> Tree:
        """That of the best translation, with a node for each block that has words."""
        transducer, best = self.models.transducer, k_best(self.forest, 1)
        assert transducer
        names = {code_of(name): name for name in transducer.relation_names}
        names[NO_ANSWER] = UNSPECIFIED
        relations = transducer.relations.predict(Questions(self.models, self.sentence).of_nodes())
        nodes = tuple(
            Word("", UNSPECIFIED, UNSPECIFIED, head, names[relation])
            for head, relation in zip(self.heads, relations.tolist())
        )
        steps = [step for step in self.steps(best.edges.row(0)) if step.target]
        blocks = Ragged(best.yields.row(0), offsets_of([len(step.target) for step in steps]))
        forms = [" ".join(words) for words in self.models.spell(self.sentence, blocks)]
        return regroup(nodes, forms, [[step.start] for step in steps])


def _with_marks_last(order: list[int], tokens: Sequence[str]) -> list[int]:
    """The marks that end the source end the translation, wherever their head goes."""
    stop = max((n for n, token in enumerate(tokens, 1) if any(map(str.isalnum, token))), default=0)
    return [place for place in order if place < stop] + list(range(stop, len(tokens)))


def allowed_order(wanted: list[int], constraints: Constraints) -> list[int]:
    """Time and again, the first `wanted` word that walls, zones and ordered words allow."""
    places, zones = constraints.places, constraints.zones
    if not len(places):
        return wanted
    order, waiting = list[int](), dict.fromkeys(wanted)
    while waiting:
        start, stop = 0, len(wanted)
        zone = places["zone"][order[-1]] if order else NOWHERE
        while zone != NOWHERE:  # the innermost that is begun and unfinished
            first, last, zone = zones[zone].item()
            if any(place in waiting for place in range(first, last)):
                start, stop, zone = first, last, NOWHERE
        gap = min(waiting)
        due = (p for p in waiting if places["wall"][p] <= gap and places["after"][p] not in waiting)
        order.append(next(place for place in due if start <= place < stop))
        del waiting[order[-1]]
    return order


def _reordered(sentence: Sentence, order: list[int]) -> Sentence:
    """Of the constraints, only those on single words are left to the beam."""
    constraints = sentence.constraints
    if len(constraints.places):
        places = constraints.places[order]
        empty = constraints._replace(places=places[:0], zones=constraints.zones[:0])
        constraints = constrain(empty, places["value"], bare=places["bare"].nonzero()[0].tolist())
    tokens = [sentence.tokens[place] for place in order]
    return Sentence(sentence.words[order], sentence.copies[order], constraints, tokens)
