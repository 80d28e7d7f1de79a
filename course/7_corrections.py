# %% [markdown]
# # 7. Learning from corrections
#
# Online learners take one pair at a time, so they need not stop when training ends. A translator
# who mends the output gives the system one more pair, and it should not repeat the mistake.
#
# A correction teaches a word that the model lacks, and the word is then used in other sentences.

# %%
import shutil

from classroom import OUTPUT, TEST, check, train

import dsmt

templates = ["link: source target", "word: target-1 target"]
settings = {"learn.epochs": 1, "learn.folds": 3, "features.templates.mine": templates}
shutil.rmtree(OUTPUT / "corrected", ignore_errors=True)  # forget the corrections of the last run
translator = train("corrected", settings)

line = "Hugo trova lo zorbo."
unknown = translator.translate(line).text
translator.learn("Nora vide lo zorbo.", "Nora sees the wombat.")
known = translator.translate(line).text
print(unknown, known, sep="\n")

# %% [markdown]
# Now a client has a house style, with "hound" for "dog" and so on. To measure learning fairly,
# translate each sentence *before* the model sees its correction.

# %%
STYLE = {"dog": "hound", "girl": "lass", "old": "ancient", " the ": " that ", " and ": " plus "}


def restyled(text):
    for usual, wanted in STYLE.items():
        text = text.replace(usual, wanted)
    return text


def score(outputs):
    return dsmt.score(outputs, [[target] for _, target in job]).bleu.score


job = [(source, restyled(target)) for source, target in TEST[:150]]
static = [translator.translate(source).text for source, _ in job]
adaptive, lessons = [], []
for source, target in job:
    adaptive.append(translator.translate(source).text)
    lessons.append(translator.learn(source, target))
before, after = score(static), score(adaptive)
print(f"BLEU {before:.1f} without learning, {after:.1f} with it")

# %% [markdown]
# Two things learn. The pair's phrases and n-grams are counted, and the weights take one step of the
# same learner as in training. These are the weights that one of the steps moved most.

# %%
lesson = max(lessons, key=lambda each: each.moved)
place = lessons.index(lesson)
print(
    f"Source: {job[place][0]}",
    f"Draft: {adaptive[place]}",
    f"Correction: {job[place][1]}",
    sep="\n",
)
print(*lesson.sparse(6), sep="\n")

# %% [markdown]
# ## Exercise
#
# The table says that "cano" is "dog" with probability 0.9, from hundreds of examples. If
# corrections were only added to those counts, it would take hundreds to change its mind. So that
# probability is used as a prior that is worth just `prior` examples. Give the probability of a
# translation that `count` of `total` corrections chose.


# %% tags=["exercise"]
def adapted(probability, count, total, prior):
    return probability


# %%
examples = [((0.9, 0, 0, 2), 0.9), ((0.9, 0, 4, 2), 0.3), ((0.0, 4, 4, 2), 2 / 3)]
correct = all(abs(adapted(*given) - wanted) < 1e-9 for given, wanted in examples)
check(correct, "Pretend that `prior` more corrections were made, shared out as the table says.")
