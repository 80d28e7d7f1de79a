# %% [markdown]
# # 1. Word alignment
#
# All that a translation system is given is pairs of sentences. Ours are in an invented language
# and in English. Nobody says which word means which.

# %%
from collections import Counter

from classroom import TRAIN, check, show

import dsmt

for source, target in TRAIN[:3]:
    print(source, target, sep="\n", end="\n\n")

# %% [markdown]
# Counting co-occurrences helps: a word's translation turns up wherever the word does. But so
# does "the".

# %%
company = Counter(
    word for source, target in TRAIN if "cano" in source.split() for word in set(target.split())
)
print(company.most_common(4))

# %% [markdown]
# Expectation maximisation (EM) settles it. If we knew the links, we could count how words are
# translated; if we knew how words are translated, we could guess the links. So guess, count, and
# guess again. Once other words have explained "the", it stops competing for *cano*.
#
# dsmt's aligner also learns that neighbours tend to link to neighbours, and runs in both
# directions. In its grid, look for adjectives that cross their nouns, and for words with no link.

# %%
alignments = dsmt.align_words(TRAIN)
print(alignments[3])
show(alignments[3].plot(max_length=0), "1-links")

# %% [markdown]
# ## Exercise
#
# Write one round of EM for IBM Model 1. `t[source, target]` is the probability that a source word
# is translated as a target word.
#
# 1. E-step: each target word of a sentence pair divides one count among that pair's source words,
#    in proportion to `t`.
# 2. M-step: the new `t[source, target]` is their count divided by the total count of `source`.


# %% tags=["exercise"]
def em_round(pairs, t):
    """`pairs` holds (source words, target words). Return the next `t`."""
    return t


# %%
pairs = [(["lo", "cano"], ["the", "dog"]), (["lo", "libro"], ["the", "book"])]
t = {(s, e): 1 / 3 for source, target in pairs for s in source for e in target}
t = em_round(pairs, em_round(pairs, t))
print({pair: round(probability, 3) for pair, probability in t.items()})
check(
    abs(t["cano", "dog"] - 4 / 7) + abs(t["lo", "the"] - 3 / 5) < 1e-9,
    "After one round t['lo', 'the'] should be 1/2, and after two 3/5.",
)
