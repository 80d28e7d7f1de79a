# %% [markdown]
# # 2. Phrase pairs
#
# Word for word, *vende fumo* is "sells smoke", but it means "tells lies". A phrase-based system
# learns such things by rote: it keeps every stretch of a sentence whose translation is also one
# stretch. Each frame in the grid below is such a pair.

# %%
from itertools import combinations, product

from classroom import check, show, train

import dsmt

alignment = dsmt.Alignment(
    [(0, 0), (1, 2), (2, 1), (3, 3), (5, 4)],
    source=["lo", "cano", "nero", "presso", "de", "Hugo"],
    target=["the", "black", "dog", "near", "Hugo"],
)
show(alignment, "2-phrase-pairs")
for source, target in alignment.phrase_pairs(max_length=3):
    print(*(alignment.source[i] for i in source), "→", *(alignment.target[j] for j in target))

# %% [markdown]
# *lo cano* has no pair: "the … dog" would take in "black", whose link leads outside. And *de*,
# which has no link, may join the phrase on either side of it.
#
# The phrase table counts these pairs over the whole corpus. A word alone is ambiguous; a longer
# phrase is surer, but has been seen less often.

# %%
translator = train("dense", {})
for entry in dsmt.inspect(translator, words=["vende", "vende fumo", "toca", "toca ferro"]).entries:
    print(
        f"{entry.source}:", *(f"{sense.target} ({sense.extracted:.0f})" for sense in entry.senses)
    )

# %% [markdown]
# ## Exercise
#
# Say whether two spans are a phrase pair. They are if at least one link joins them, and no link
# has just one of its ends inside them.


# %% tags=["exercise"]
def is_phrase_pair(source, target, links):
    """`source` and `target` are ranges of positions; `links` holds (source, target) positions."""
    return True


# %%
def spans(words):
    return [range(*ends) for ends in combinations(range(len(words) + 1), 2)]


boxes = product(spans(alignment.source), spans(alignment.target))
yours = {box for box in boxes if is_phrase_pair(*box, alignment)}
ours = set(alignment.phrase_pairs())
check(yours == ours, f"You accept {len(yours - ours)} wrong pairs and miss {len(ours - yours)}.")
