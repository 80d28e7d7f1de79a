# %% [markdown]
# # 4. Tuning the weights
#
# Where do the weights come from? By Bayes' rule, the *noisy channel* needs none: add the log
# probabilities of the target, and of the source given the target. That is a linear model with two
# weights of 1. We do better to choose the weights so that the output on a *dev set* scores well by
# BLEU, which counts the n-grams that it shares with a reference translation.

# %%
import numpy as np
from classroom import DEV, OUTPUT, TEST, bleu, check, show, train

import dsmt

model = train("untuned", {"tune": False}).model
names = model.parts.dense_names
channel = np.isin(names, ["lm.word", "table.p(source|target)", "unknown_words"]).astype(float)
noisy_channel = dsmt.load(model.with_weights(channel, model.sparse))

sources, references = [source for source, _ in DEV], [[target] for _, target in DEV]
translator = dsmt.tune_model(
    noisy_channel,
    output=OUTPUT / "tuned",
    dev_source=sources,
    dev_references=references,
    settings={"kbest": 30},
)
tuned = translator.model.parts.weights.dense

print(f"{'':26}channel   tuned")
for name, before, after in zip(names, channel, tuned):
    print(f"{name:26}{before:7.2f}{after:8.2f}")

# %% [markdown]
# The tuner has seen the dev set, so its gain there flatters it. Only a *test set* is a fair judge.

# %%
scores = {}
for name, pairs in ("dev", DEV), ("test", TEST):
    scores[name] = before, after = bleu(noisy_channel, pairs), bleu(translator, pairs)
    print(f"BLEU on {name}: {before:.1f} for the noisy channel, {after:.1f} with tuned weights")

# %% [markdown]
# Decoding is too slow to repeat for every guess, so a tuner works on *k-best lists*. A list often
# holds a better translation than its first, which other weights might bring to the top.

# %%
lists = [translator.kbest(source, 20) for source in sources]
show(lists[0], "4-kbest")
oracles = [each[np.argmax(each.bleu(*wanted))].text for each, wanted in zip(lists, references)]
oracle_bleu = dsmt.score(oracles, references).bleu.score
print(f"BLEU on dev of each list's oracle, its nearest to the reference: {oracle_bleu:.1f}")

# %% [markdown]
# BLEU has no useful gradient: change a weight slightly, and either no list's best candidate
# changes, or one does and BLEU jumps. Minimum error rate training (MERT) exploits this. As one
# weight varies, each candidate's score is a straight line, and the best candidate changes only at
# the corners of their upper envelope. So BLEU is a step function, and MERT can try every step.

# %%
show(dsmt.plot_envelope(lists, references, "lm.word"), "4-envelope")

# %% [markdown]
# The function is jagged, and its highest step may be luck. That is why MERT's result varies with
# its seed, and why it cannot tune more than a few dozen weights.
#
# ## Exercise
#
# Find the envelope. Far to the left, the line with the least slope leads. The next leader is the
# steeper line that overtakes it first.


# %% tags=["exercise"]
def leaders(slopes, intercepts):
    """The numbers of the lines on the upper envelope, from left to right. No two are parallel."""
    return [int(np.argmin(slopes)), int(np.argmax(slopes))]


# %%
random, solved = np.random.default_rng(4), 0
steps = np.tan(np.linspace(-1.5707, 1.5707, 50_000))  # from far left to far right
for _ in range(5):
    slopes, intercepts = random.normal(size=(2, 12))
    by_brute_force = (intercepts + np.outer(steps, slopes)).argmax(axis=1)
    solved += list(leaders(slopes, intercepts)) == list(dict.fromkeys(by_brute_force))
check(solved == 5, "Lines i and j cross at (intercept i - intercept j) / (slope j - slope i).")
