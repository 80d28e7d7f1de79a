"""The update that each training strategy would make for one sentence, by the learners' own code."""

from typing import Any, NamedTuple

import numpy as np

from dsmt.core.ragged import Ragged
from dsmt.learn.candidates import Candidates, Example
from dsmt.learn.parameters import Parameters, State
from dsmt.learn.rules import rule_named
from dsmt.learn.settings import LearnSettings
from dsmt.learn.surrogates import GUIDE, max_bleu_surrogates
from dsmt.learn.targets import judge, propose
from dsmt.metrics.bleu import HYPOTHESIS_LENGTH
from dsmt.metrics.gains import make_gain
from dsmt.model.model import make_decoder
from dsmt.report.features import FeatureNames, NamedWeight
from dsmt.report.lattice import LatticeReader
from dsmt.report.translations import Derivation
from dsmt.search.forest import Decoder
from dsmt.search.kbest import k_best

_AIMS = {
    "bold": "Towards the reference itself, if it is reachable.",
    "local": "Towards the entry of the {kbest}-best list with the most BLEU.",
    "hybrid": "Bold if the reference is reachable, and local if not.",
    "max-bleu": "Towards the nearest reachable translation that a search guided by BLEU finds.",
    "hope": "Towards the most score plus BLEU, away from the most score minus BLEU.",
    "max-violation": "Prefixes, at the stack where a wrong one leads the right one by most.",
}
# Steps that leave the bare direction in the weights.
_BARE = {"step": "plain", "rate": 1.0, "dense_rate": 1.0, "average": False}


class Update(NamedTuple):
    strategy: str
    aim: str
    outcome: str  # how much changes, or why nothing does
    towards: str = ""
    away: str = ""
    dense: tuple[tuple[str, float], ...] = ()  # each change, the largest first
    sparse: tuple[NamedWeight, ...] = ()


class Updates:
    def __init__(self, decoder: Decoder, best: Derivation, reference: str) -> None:
        self.decoder, self.best, self.model = decoder, best, best.decoded.model
        self.names, codec = FeatureNames(self.model), best.decoded.codec
        self.reference = codec.target_ids(codec.target.words(reference))
        references = Ragged.from_rows([self.reference.tolist()])
        example = Example(0, best.decoded.reading.sentence, references)
        generative, shortlist = self.model.parts.generative, self.model.parts.shortlist
        guided = make_decoder(self.model.recipe, generative, shortlist, features=GUIDE)
        self.surrogates = max_bleu_surrogates(guided, example, self.model.parts.weights.dense, 1)
        self.example = example._replace(surrogates=self.surrogates)

    def all(self) -> list[Update]:
        """Every strategy's update. One that repeats an earlier one only says so."""
        has_stacks, updates = LatticeReader.of(self.best) is not None, []
        firsts: dict[tuple[Any, ...], str] = {}
        for target in (name for name in _AIMS if has_stacks or name != "max-violation"):
            update = self.of(target)
            first = firsts.setdefault(update[3:], target)
            if update.towards and first != target:
                update = Update(target, update.aim, f"The same update as {first}.")
            updates.append(update)
        return updates

    def of(self, target: str) -> Update:
        rule = "hope-fear" if target == "hope" else "perceptron"
        settings = LearnSettings.model_validate({"target": target, "rule": rule} | _BARE)
        weights, aim = self.model.parts.weights, _AIMS[target].format(kbest=settings.kbest)
        proposal = propose(self.decoder, self.example, weights, settings)
        if proposal.sample is None:
            why = "no wrong prefix leads" if target == "max-violation" else "no target was reached"
            return Update(target, aim, f"No update: {why}.")
        gain = make_gain(settings.gain)
        candidates = judge(proposal.sample, proposal.truths, weights, gain, 0, settings)
        coefficients = rule_named(rule)(candidates, settings)
        if not coefficients.any():
            return Update(target, aim, "No update: the model already does as well as the target.")
        parameters = Parameters(State.start(np.zeros(len(weights.dense))), settings)
        parameters.step(proposal.sample.shared.edges, proposal.sample.shared.spread(coefficients))
        dense, sparse = parameters.result()
        named = zip(self.model.parts.dense_names, dense.round(6).tolist())
        changed = [(name, change) for name, change in named if change]
        order = np.lexsort((sparse.keys, sparse.names["template"], -np.abs(sparse.values)))
        return Update(
            target,
            aim,
            f"{len(changed)} dense and {len(order):,} sparse weights change.",
            self._text(candidates, int(coefficients.argmax()), proposal.truths, settings),
            self._text(candidates, int(coefficients.argmin()), proposal.truths, settings),
            tuple(sorted(changed, key=lambda change: -abs(change[1]))),
            tuple(self.names.name(sparse.names[row], float(sparse.values[row])) for row in order),
        )

    def _text(self, candidates: Candidates, row: int, truths: int, settings: LearnSettings) -> str:
        """A candidate's words. The k-best list comes first, and then those given as right."""
        is_truth = row >= candidates.sample.size - truths
        length = int(candidates.sample.statistics[row, HYPOTHESIS_LENGTH])
        if is_truth:
            words = self.surrogates.row(0) if settings.target == "max-bleu" else self.reference
        elif settings.target == "max-violation":
            return f"(the best wrong prefix in that stack, of {length} words)"
        else:
            words = k_best(self.best.decoded.search.forest, row + 1).yields.row(row)
        return " ".join(self.best.decoded.codec.tokens(words[:length]))
