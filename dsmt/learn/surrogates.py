"""Max-BLEU surrogates: the reachable translations nearest to the reference.

The search is guided by a BLEU that is linear in n-gram matches (Tromble et al. 2008). That needs no
special decoder: the reference's n-grams are simply sparse features with large weights.
"""

import numpy as np

from dsmt.core.ragged import Array, Ragged
from dsmt.features.templates import FeatureSettings, keys_of
from dsmt.features.weights import SparseVector, Weights
from dsmt.learn.candidates import Example
from dsmt.metrics.bleu import bleu_statistics
from dsmt.metrics.gains import sentence_gains
from dsmt.search.forest import Decoder
from dsmt.search.kbest import k_best
from dsmt.text.vocabulary import END, START

GUIDE = FeatureSettings(
    templates={
        "ngrams": [
            "word: target",
            "word: target-1 target",
            "word: target-2 target-1 target",
            "word: target-3 target-2 target-1 target",
        ]
    }
)
_TEMPLATES = GUIDE.parsed_templates
_MATCH = 5.0  # the score of one matching n-gram, beside dense weights with an L1 norm of 1
_LISTED = 50


def max_bleu_surrogates(guided: Decoder, example: Example, dense: Array, count: int) -> Ragged:
    """Up to `count` translations, the best first. The decoder needs the templates of `GUIDE`."""
    keys = []
    for reference in example.references.rows():
        padded = np.concatenate([[START] * 3, reference, [END]])
        windows = np.lib.stride_tricks.sliding_window_view(padded, 4)
        keys += [keys_of(template, windows[:, -len(template.atoms) :]) for template in _TEMPLATES]
    distinct = np.unique(np.concatenate(keys))
    rewards = SparseVector(distinct, np.full(len(distinct), _MATCH, np.float32), distinct[:0])
    layout = guided.models.layout
    # The word penalty rises, so that a word gains nothing by merely being in the reference.
    dense = layout.rescaled(dense, 1.0) + layout.vector({"words": _MATCH})
    listed = k_best(
        guided.search(example.sentence, Weights(dense, rewards.table())).forest, _LISTED
    )
    gains = sentence_gains(bleu_statistics(listed.yields, example.references))
    return listed.yields.take(np.argsort(-gains, kind="stable")[:count])
