"""Update rules. Each gives every candidate a coefficient, and the weights then move along the sum
of coefficient times features."""

from collections.abc import Callable
from secrets import token_hex

import numpy as np

from dsmt.core.errors import DsmtError
from dsmt.core.ragged import Array
from dsmt.learn.candidates import Candidates
from dsmt.learn.margins import least_change
from dsmt.learn.settings import LearnSettings
from dsmt.search.decision import probabilities

Rule = Callable[[Candidates, LearnSettings], Array]
RULES: dict[str, Rule] = {}


def update_rule(rule: Rule) -> Rule:
    """Make a function available as ``learn.rule``, under its name with hyphens for underscores."""
    RULES[rule.__name__.replace("_", "-")] = rule
    return rule


def rule_named(name: str) -> Rule:
    if (rule := RULES.get(name)) is None:
        raise DsmtError(
            f"Setting 'learn.rule': there is no rule '{name}'. Choose from {', '.join(RULES)}, "
            "or define it in Python with @dsmt.update_rule."
        )
    return rule


def rule_identity(name: str) -> str:
    """What a finished stage must match to be reused. A user's own rule may have been edited."""
    return name if rule_named(name).__module__ == __name__ else token_hex()


@update_rule
def perceptron(candidates: Candidates, settings: LearnSettings) -> Array:
    """Towards the target, away from the model's best (Collins 2002)."""
    wrong = candidates.gains[candidates.best] < candidates.gains[candidates.target]
    return wrong * candidates.towards(candidates.target, away=candidates.best)


@update_rule
def hope_fear(candidates: Candidates, settings: LearnSettings) -> Array:
    """The gradient of the hinge between the target and the fear: bad, but liked by the model."""
    danger = candidates.scores + candidates.losses(candidates.target)
    violated = danger.max() > danger[candidates.target]
    return violated * candidates.towards(candidates.target, away=int(danger.argmax()))


@update_rule
def hope_fear_mira(candidates: Candidates, settings: LearnSettings) -> Array:
    """The least step that puts the target ahead of the fear by its loss (Chiang 2012)."""
    danger = candidates.scores + candidates.losses(candidates.target)
    return least_change(candidates, candidates.oracles, danger.argmax(0, keepdims=True), settings)


@update_rule
def mira(candidates: Candidates, settings: LearnSettings) -> Array:
    """The least step that puts each oracle ahead of the rivals (Crammer and Singer 2003)."""
    rivals = candidates.rivals[: settings.rivals]
    return least_change(candidates, candidates.oracles, rivals, settings)


@update_rule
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


@update_rule
def expected_bleu(candidates: Candidates, settings: LearnSettings) -> Array:
    """Up the gradient of the expected gain under the softmax of the scores (Green et al. 2014)."""
    chances = probabilities(candidates.scores)
    return chances * (candidates.gains - chances @ candidates.gains)


@update_rule
def likelihood(candidates: Candidates, settings: LearnSettings) -> Array:
    """Up the gradient of log p(target | source), summed over derivations (Blunsom et al. 2008).

    The two candidates are the means of the whole forest and of the target's derivations.
    """
    return candidates.towards(1, away=0)
