# %% [markdown]
# # 2. Phrase pairs
#
# Word for word, *vende fumo* is "sells smoke", but it means "tells lies". A phrase-based system
# memorises such things: it extracts every span of a sentence whose translation is also one
# contiguous span. Each frame in the grid below is such a *phrase pair*.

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
# *lo cano* has no pair: "the … dog" would include "black", which is linked to a word outside it.
# And *de*, which is unaligned, may join the phrase on either side of it.
#
# The phrase table counts these pairs over the whole corpus. A word alone is ambiguous; a longer
# phrase is less so, but has been seen less often.

# %%
translator = train("dense", {})
for entry in dsmt.inspect(translator, words=["vende", "vende fumo", "toca", "toca ferro"]).entries:
    print(
        f"{entry.source}:", *(f"{sense.target} ({sense.extracted:.0f})" for sense in entry.senses)
    )

# %% [markdown]
# ## Exercise
#
# Decide whether two spans are *consistent* with the alignment, and so form a phrase pair. They are
# if at least one link joins them, and no link has only one of its ends inside them.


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
