"""Update rules. Each gives every candidate a coefficient, and the weights then move along the sum
of coefficient times features."""

from dataclasses import dataclass

import numpy as np

from dsmt.core.plugins import Plugin, Registry
from dsmt.core.ragged import Array
from dsmt.learn.candidates import Candidates
from dsmt.learn.margins import least_change
from dsmt.learn.settings import LearnSettings, Need
from dsmt.learn.targets import NO_FORCED_DERIVATION, NOTHING_KEPT, target
from dsmt.search.decision import probabilities

_ONE_ORACLE = Need(lambda s: s.oracles == 1, "takes one oracle; mira and cost-margin take several")
_ONE_RIVAL = Need(lambda s: s.rivals == 1, "takes one rival; only mira takes several")
_NO_LOSS = Need(lambda s: s.loss == "difference", "has no loss to weight")
_PLAIN_STEP = Need(lambda s: s.step == "plain", "finds its own step size, so needs step = plain")
_NO_TARGET = Need(
    lambda s: bool(target[s.target].forces) or (s.target, s.oracles) == ("hope", 1),
    "weighs the whole list and has no target in it; choose another rule",
)


@dataclass
class Rule(Plugin):
    needs: tuple[Need, ...] = ()
    on_forests: bool = False  # its two candidates are the expected features of two forests


update_rule = Registry("update_rule", Rule)


@update_rule(needs=(_ONE_ORACLE, _ONE_RIVAL, _NO_LOSS))
def perceptron(candidates: Candidates, settings: LearnSettings) -> Array:
    """Towards the target, away from the model's best (Collins 2002)."""
    wrong = candidates.gains[candidates.best] < candidates.gains[candidates.target]
    return wrong * candidates.towards(candidates.target, away=candidates.best)


@update_rule(needs=(_ONE_ORACLE, _ONE_RIVAL))
def hope_fear(candidates: Candidates, settings: LearnSettings) -> Array:
    """The gradient of the hinge between the target and the fear: bad, but liked by the model."""
    danger = candidates.scores + candidates.losses(candidates.target)
    violated = danger.max() > danger[candidates.target]
    return violated * candidates.towards(candidates.target, away=int(danger.argmax()))


@update_rule(needs=(_PLAIN_STEP, _ONE_ORACLE, _ONE_RIVAL))
def hope_fear_mira(candidates: Candidates, settings: LearnSettings) -> Array:
    """The least step that puts the target ahead of the fear by its loss (Chiang 2012)."""
    danger = candidates.scores + candidates.losses(candidates.target)
    return least_change(candidates, candidates.oracles, danger.argmax(0, keepdims=True), settings)


@update_rule(needs=(_PLAIN_STEP,))
def mira(candidates: Candidates, settings: LearnSettings) -> Array:
    """The least step that puts each oracle ahead of the rivals (Crammer and Singer 2003)."""
    rivals = candidates.rivals[: settings.rivals]
    return least_change(candidates, candidates.oracles, rivals, settings)


@update_rule(needs=(_ONE_RIVAL,))
def cost_margin(candidates: Candidates, settings: LearnSettings) -> Array:
    """Down the gradient of (b - b') max(0, 1 - (s - s'))^2, for each oracle against the alternative
    that makes it greatest (Tillmann and Zhang 2006)."""
    coefficients = np.zeros(len(candidates.scores))
    for oracle in candidates.oracles:
        losses = np.maximum(candidates.losses(oracle), 0)
        hinges = np.maximum(1 - (candidates.scores[oracle] - candidates.scores), 0)
        worst = int(np.argmax(losses * hinges**2))
        coefficients += 2 * losses[worst] * hinges[worst] * candidates.towards(oracle, away=worst)
    return coefficients / len(candidates.oracles)


@update_rule(needs=(_NO_LOSS, _NO_TARGET, _ONE_RIVAL))
def expected_bleu(candidates: Candidates, settings: LearnSettings) -> Array:
    """Up the gradient of the expected gain under the softmax of the scores (Green et al. 2014)."""
    chances = probabilities(candidates.scores)
    return chances * (candidates.gains - chances @ candidates.gains)


@update_rule(
    needs=(_NO_LOSS, _ONE_ORACLE, _ONE_RIVAL, NOTHING_KEPT, NO_FORCED_DERIVATION), on_forests=True
)
def likelihood(candidates: Candidates, settings: LearnSettings) -> Array:
    """Up the gradient of log p(target | source), summed over derivations (Blunsom et al. 2008).

    The two candidates are the means of the whole forest and of the target's derivations.
    """
    return candidates.towards(1, away=0)
