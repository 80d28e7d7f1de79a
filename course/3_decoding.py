# %% [markdown]
# # 3. Decoding
#
# A *derivation* cuts the source into phrases, picks a translation for each, and puts them in an
# order. The decoder looks for the derivation with the highest score.

# %%
from itertools import combinations, pairwise

from classroom import DEV, check, show, train

import dsmt

translator = train("dense", {})
sentence = "Una regina jova vende la capra nera presso de lo porto."
best = translator.translate(sentence)
print(best)
show(best, "3-derivation")

# %% [markdown]
# The score is linear: the sum of each feature's value times its weight. The phrase table's features
# measure how well the meaning is kept, and the language model how fluent the English is. The rest
# count words, phrases and jumps.

# %%
for share in best.shares:
    print(f"{share.name:26}{share.value:8.2f} × {share.weight:6.3f} = {share.score:7.3f}")
print(f"{'total':46}{best.score:7.3f}")

# %% [markdown]
# There are far too many derivations to score them all. Beam search builds partial translations, or
# *hypotheses*, from left to right. It has a stack for each number of translated source words, and
# prunes all but the best few in each. Too narrow a beam misses derivations with a higher score than
# the one it finds. These are *search errors*.

# %%
sources = [source for source, _ in DEV]
scores = {}
for beam in (1, 3, 10, 100):
    scores[beam] = [each.score for each in dsmt.load(translator, beam=beam).translate_all(sources)]
for beam, found in scores.items():
    errors = sum(ours < wide - 1e-6 for ours, wide in zip(found, scores[100]))
    print(f"A beam of {beam} does worse than one of 100 on {errors} of {len(sources)} sentences.")

# %% [markdown]
# `explain` shows the search. Find the options for *capra nera*, and two hypotheses that were
# recombined. Why does every continuation add the same score to both?

# %%
explanation = dsmt.explain(translator, sentence)
show(explanation, "3-search")

# %% [markdown]
# ## Exercise
#
# A hypothesis that starts with the easy words would look better than it is. So a stack is ranked by
# the score so far plus an estimate for the untranslated words: the best score that they could add,
# ignoring context. This is known as the *future cost*. Compute it by dynamic programming.


# %% tags=["exercise"]
def future_score(options, start, stop):
    """The best total of spans that exactly cover the words from `start` up to `stop`.

    `options[i, j]` is the best score for the span from i up to j. Every single word has one.
    """
    return sum(options[i, i + 1] for i in range(start, stop))


# %%
def by_brute_force(options, start, stop):
    inner = range(start + 1, stop)
    cuts = (cut for count in range(len(inner) + 1) for cut in combinations(inner, count))
    tilings = (pairwise([start, *cut, stop]) for cut in cuts)
    return max(sum(options.get(span, float("-inf")) for span in tiling) for tiling in tilings)


options = {(span.start, span.stop): span.options[0].estimate for span in explanation.spans}
wrong = [
    span
    for span in combinations(range(len(best.source) + 1), 2)
    if abs(future_score(options, *span) - by_brute_force(options, *span)) > 1e-9
]
check(
    not wrong, f"{len(wrong)} spans are wrong. Try every first phrase, then the best of the rest."
)
