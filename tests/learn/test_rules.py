"""Each update rule against an independent answer: a QP solver, finite differences, or a theorem."""

import numpy as np
import pytest
from sacrebleu import BLEU
from scipy.optimize import approx_fprime, minimize
from scipy.special import softmax

from dsmt.core.ragged import Ragged
from dsmt.features.weights import dense_only, weights_of
from dsmt.learn.candidates import Example
from dsmt.learn.learner import Learner
from dsmt.learn.method import Method
from dsmt.learn.parameters import State
from dsmt.learn.prefixes import worst_violation
from dsmt.learn.proposals import judge, propose
from dsmt.learn.settings import LearnSettings
from dsmt.metrics.gains import make_gain
from dsmt.search.forest import NONE
from dsmt.search.inside_outside import edge_posteriors, log_partition
from dsmt.search.kbest import k_best
from dsmt.search.phrase_decoder import PhraseDecoder
from tests import tiny


def lesson(seed, **settings):
    """A sentence whose reference is the model's twelfth best, as a rule sees it."""
    decoder = tiny.exact_decoder(tiny.tiny_models(seed, tiny.TEMPLATES[:2]), distortion_limit=3)
    sentence = tiny.tiny_sentence(seed, 4)
    weights = tiny.random_weights(seed, decoder, sentence)
    reference = k_best(decoder.search(sentence, weights).forest, 12).yields.take(np.array([11]))
    example = Example(0, sentence, reference)
    method = Method(LearnSettings(epochs=1, kbest=15, **settings))
    [proposal] = propose(decoder, [example], weights, method)
    candidates = judge(decoder.models, example, proposal, [weights], method, make_gain("smoothed"))
    return candidates, method.coefficients(candidates), (decoder, example, weights)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("oracles", "rivals", "limit"), [(1, 1, 10), (1, 6, 0.01), (3, 6, 10)])
def test_mira_solves_its_quadratic_programme(seed, oracles, rivals, limit):
    steps = {"step": "plain", "rate": 1, "dense_rate": 1, "aggressiveness": limit}
    candidates, coefficients, _ = lesson(
        seed, target="local", rule="mira", oracles=oracles, rivals=rivals, **steps
    )
    features, gains, scores = np.hstack(candidates.features()), candidates.gains, candidates.scores
    pairs = [(o, r) for o in candidates.oracles for r in range(rivals) if gains[o] > gains[r]]
    rows = np.array([[*(features[o] - features[r]), 1] for o, r in pairs])
    needed = np.array([gains[o] - gains[r] - scores[o] + scores[r] for o, r in pairs])
    solution = minimize(
        lambda x: (x[:-1] @ x[:-1] / 2 + limit * x[-1], np.append(x[:-1], limit)),
        np.zeros(rows.shape[1]),
        jac=True,
        bounds=[(None, None)] * features.shape[1] + [(0, None)],
        constraints={"type": "ineq", "fun": lambda x: rows @ x - needed, "jac": lambda x: rows},
        options={"ftol": 1e-12, "maxiter": 500},
    )
    assert np.abs(solution.x[:-1]).max() > 1e-3
    assert coefficients @ features == pytest.approx(solution.x[:-1], abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_hope_fear_mira_meets_its_margin_exactly(seed):
    steps = {"step": "plain", "rate": 1, "dense_rate": 1, "aggressiveness": 100}
    candidates, coefficients, _ = lesson(seed, rule="hope-fear-mira", target="local", **steps)
    features, hope, fear = (
        np.hstack(candidates.features()),
        candidates.target,
        coefficients.argmin(),
    )
    after = candidates.scores + features @ (coefficients @ features)
    assert after[hope] - after[fear] == pytest.approx(
        candidates.gains[hope] - candidates.gains[fear]
    )


def expected_gain(scores, candidates):
    return softmax(scores) @ candidates.gains


def negated_hinge(scores, candidates):
    margins = scores - candidates.gains
    return margins[candidates.target] - margins.max()


def negated_cost_margin(scores, candidates):
    gains = candidates.gains
    return -np.mean(
        [
            max((gains[o] - b) * max(0, 1 - (scores[o] - s)) ** 2 for b, s in zip(gains, scores))
            for o in candidates.oracles
        ]
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("objective", "settings"),
    [
        (expected_gain, {"rule": "expected-bleu"}),
        (negated_hinge, {"rule": "hope-fear", "target": "local"}),
        (negated_cost_margin, {"rule": "cost-margin", "target": "local", "oracles": 3}),
    ],
)
def test_coefficients_are_the_objective_s_gradient(seed, objective, settings):
    candidates, coefficients, _ = lesson(seed, **settings)
    assert np.abs(coefficients).max() > 1e-4
    gradient = approx_fprime(candidates.scores, objective, 1e-7, candidates)
    assert coefficients == pytest.approx(gradient, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_likelihood_follows_the_gradient_of_the_summed_probability(seed, monkeypatch):
    monkeypatch.setattr("dsmt.learn.proposals._LEAST_POSTERIOR", 0.0)
    candidates, coefficients, (decoder, example, weights) = lesson(
        seed, rule="likelihood", target="bold"
    )

    def log_probability(dense):
        forests = [
            decoder.search(example.sentence, weights._replace(dense=dense), reference).forest
            for reference in (example.references.row(0), None)
        ]
        return log_partition(forests[0]) - log_partition(forests[1])

    gradient = approx_fprime(weights.dense, log_probability, 1e-6)[~decoder.models.layout.frozen]
    assert coefficients @ candidates.features()[0] == pytest.approx(gradient, abs=1e-3)


def test_the_weighted_loss_is_scaled_by_the_oracle_s_bleu():
    plain, weighted = (lesson(1, loss=loss)[0] for loss in ("difference", "weighted"))
    for oracle, statistics in enumerate(plain.sample.statistics):
        counts = [statistics[part].astype(int).tolist() for part in (slice(2, 6), slice(6, 10))]
        weight = (
            BLEU.compute_bleu(*counts, *map(int, statistics[:2]), smooth_method="exp").score / 100
        )
        assert weighted.losses(oracle) == pytest.approx(
            weight * (plain.gains[oracle] - plain.gains)
        )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("reachable", [True, False])
def test_max_violation_compares_prefixes_under_a_narrow_beam(seed, reachable):
    exact, example, weights = lesson(seed)[2]
    decoder = PhraseDecoder(exact.models, exact.settings.model_copy(update={"beam": 2}))
    reference = [*example.references.values.tolist(), *[tiny.TARGET_WORDS + 5] * (not reachable)]
    words = np.array(reference, np.int32)
    free, forced = (
        decoder.search(example.sentence, weights),
        exact.search(example.sentence, weights, words),
    )
    assert (forced.forest.goal != NONE) == reachable
    sample = worst_violation(free, [forced], Ragged.from_rows([reference]))

    def best_of_each_stack(lattice, nodes):
        found = [(lattice.levels[n], *lattice.nodes[["score", "outlook"]][n].item()) for n in nodes]
        return {
            level: (score + outlook, score)
            for level, score, outlook in sorted(found, key=lambda f: f[1] + f[2])
        }

    def is_wrong(node):
        found = k_best(free.forest, 1, goal=node).yields.values.tolist()
        return found != (reference if node == free.forest.goal else reference[: len(found)])

    ends = np.flatnonzero(forced.levels == forced.levels.max()).tolist()
    used = sum(edge_posteriors(forced.forest._replace(goal=end), 0.0) for end in ends) > 0
    right = best_of_each_stack(forced, set(forced.forest.edges["head"][used].tolist()))
    wrong = best_of_each_stack(free, filter(is_wrong, range(free.forest.nodes)))
    stack = max(wrong.keys() & right.keys(), key=lambda level: wrong[level][0] - right[level][0])
    scores = sample.shared.total(sample.shared.edges.scores(weights))
    assert scores == pytest.approx([wrong[stack][1], right[stack][1]], abs=1e-5)


@pytest.mark.parametrize("target", ["bold", "local", "hybrid", "max-violation"])
def test_the_perceptron_converges_on_separable_data(target):
    """The references are another weight vector's translations, so some weights get all right."""
    decoder = tiny.exact_decoder(tiny.tiny_models(0, tiny.TEMPLATES[:2]), distortion_limit=2)
    frozen = decoder.models.layout.frozen
    truth = dense_only(np.random.default_rng(0).normal(size=len(decoder.models.layout)))
    truth.dense[frozen] = 1.0

    def translate(sentence, weights):
        return k_best(decoder.search(sentence, weights).forest, 1).yields

    sentences = [tiny.tiny_sentence(seed, 3) for seed in range(8)]
    examples = [Example(n, each, translate(each, truth)) for n, each in enumerate(sentences)]
    settings = LearnSettings(
        epochs=1, target=target, rule="perceptron", step="plain", rate=1, dense_rate=0.1, kbest=300
    )
    learner = Learner(State.start(1.0 * frozen), Method(settings), frozen)

    def mistakes():
        outputs = [translate(each.sentence, learner.parameters.weights) for each in examples]
        return sum(
            o.values.tolist() != e.references.values.tolist() for o, e in zip(outputs, examples)
        )

    assert mistakes() > 4
    for _ in range(100):
        for example in examples if mistakes() else ():
            learner.learn(decoder, [example])
    assert mistakes() == 0


def test_most_units_picks_the_finest_derivation():
    decoder, example, weights = lesson(2)[2]
    lengths = [
        len(derivation)
        for derivation in tiny.all_derivations(decoder.models, example.sentence, 3)
        if list(tiny.yield_of(derivation)) == example.references.row(0).tolist()
    ]
    settings = LearnSettings(epochs=1, target="bold", derivation="most-units")
    sample = propose(decoder, [example], weights, Method(settings))[0].sample
    assert sample.shared.dense[-1, 1] == max(lengths)


def test_bold_skips_an_unreachable_pair_and_hybrid_goes_local():
    decoder, example, weights = lesson(0)[2]
    example = example._replace(references=Ragged.from_rows([[3] * 30]))
    bold, hybrid = (
        propose(decoder, [example], weights, Method(LearnSettings(target=target)))[0]
        for target in ("bold", "hybrid")
    )
    assert bold.sample is None
    assert (hybrid.sample.size > 1, hybrid.truths, hybrid.reachable) == (True, 0, False)


def test_a_kept_oracle_stays_the_target_when_the_list_loses_it():
    decoder, example, weights = lesson(0)[2]
    steps = {"rule": "perceptron", "step": "plain", "dense_rate": 0, "target": "local"}
    method = Method(LearnSettings(keep=["oracles"], kbest=5000, **steps))
    learner = Learner(State.start(weights.dense), method, decoder.models.layout.frozen)
    learner.learn(decoder, [example])
    method = Method(learner.settings.model_copy(update={"kbest": 2}))
    [proposal] = propose(decoder, [example], dense_only(-weights.dense), method, learner.kept)
    candidates = judge(decoder.models, example, proposal, [weights], method, learner.gain)
    assert candidates.target == 2
    assert candidates.gains[2] == pytest.approx(len(example.references.values))
    assert (
        weights_of(learner.parameters.weights.sparse, learner.kept[0].shared.keys.values).sum() > 0
    )
