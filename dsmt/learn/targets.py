"""Targets: what to update towards, when the reference may be out of the decoder's reach.

A target gives each candidate a merit, and those with the most merit are the oracles. It may first
ask for forced decoding, and then only the forced derivations can be oracles.
"""

from dataclasses import dataclass
from typing import Literal

from dsmt.core.plugins import Plugin, Registry
from dsmt.core.ragged import Array
from dsmt.learn.candidates import Candidates
from dsmt.learn.settings import Need

NO_FORCED_DERIVATION = Need(
    lambda settings: settings.derivation == "best",
    "does not choose among a reference's derivations, so derivation must be best",
)
NOTHING_KEPT = Need(
    lambda settings: not settings.keep, "works on the forest, so no candidate can be kept"
)
_A_LIST = Need(
    lambda settings: settings.kbest > 1, "is chosen from the k-best list, so kbest must exceed 1"
)
_THE_PERCEPTRON = Need(
    lambda settings: settings.rule == "perceptron",
    "compares prefixes, which have no BLEU: it needs rule = perceptron",
)


@dataclass
class Target(Plugin):
    needs: tuple[Need, ...] = (_A_LIST, NO_FORCED_DERIVATION)
    forces: Literal["references", "surrogates"] | None = None  # the field of `Example` to reach
    falls_back: bool = False  # to the k-best list if that is unreachable; else the pair is skipped
    on_prefixes: bool = False  # it compares hypotheses in the stacks of a beam search


target = Registry("target", Target)


@target
def local(candidates: Candidates) -> Array:
    """The entry of the k-best list with the most BLEU (Liang et al. 2006)."""
    return candidates.gains


@target
def hope(candidates: Candidates) -> Array:
    """The entry with the most score plus BLEU (Chiang et al. 2008)."""
    return candidates.gains + candidates.scores


@target(needs=(), forces="references")
def bold(candidates: Candidates) -> Array:
    """A derivation of the reference (Liang et al. 2006)."""
    return candidates.gains


@target(needs=(), forces="references", falls_back=True)
def hybrid(candidates: Candidates) -> Array:
    """Bold where the reference is reachable, and local elsewhere."""
    return candidates.gains


@target(needs=(), forces="surrogates")
def max_bleu(candidates: Candidates) -> Array:
    """The best that a search guided by BLEU finds, once (Tillmann and Zhang 2006)."""
    return candidates.gains


@target(
    needs=(_THE_PERCEPTRON, NOTHING_KEPT, NO_FORCED_DERIVATION),
    forces="references",
    on_prefixes=True,
)
def max_violation(candidates: Candidates) -> Array:
    """The prefix of the reference that the beam treats worst (Yu et al. 2013)."""
    return candidates.gains
