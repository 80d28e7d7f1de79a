"""Completion, confidence and near matches."""

import random
from collections import Counter

import numpy as np
import pytest
import sacrebleu
from nltk import edit_distance
from scipy.stats import spearmanr

import dsmt
from dsmt import DsmtError
from dsmt.core.ragged import Ragged
from dsmt.corpora.toy import toy_corpus
from dsmt.pipeline.calibration import regression
from dsmt.search.similar import SentenceIndex

FRESH = toy_corpus(150, seed=31)


@pytest.fixture(scope="module")
def translator(trained):
    return dsmt.load(trained)


@pytest.mark.parametrize(
    ("line", "prefix", "rest"),
    [
        ("Nora vide lo cano nero.", "", "Nora sees the black dog."),
        ("Nora vide lo cano nero.", "Nora sees the bl", "ack dog."),
        ("Nora vide lo cano nero.", "Nora glimpses ", "the black dog."),
        ("Nora vide lo cano nero.", "Nora glimpses the b", "lack dog."),
        ("Nora vide lo cano nero.", "NORA  glimpses the black d", "og."),
        ("Nora vide lo cano nero.", "Nora glimpses the black wolfh", "."),
        ("Nora vide lo cano nero.", "Nora glimpses the black dog.", ""),
        ("Nora vide lo cano nero.", "  ", "Nora sees the black dog."),
        ("Nora vide 1234 cani.", "Nora spots 12", "34 dogs."),
        ("Nora da %s a Hugo.", "Nora hands %", "s to Hugo."),
        ("Nora vide <b>lo cano</b>.\n", "Nora spots <b>the ", "dog</b>.\n"),
        ("Nora vide <b>lo cano</b>.", "Nora spots <b>the dog</b>", "."),
        ("Nora vide lo cano. Nora vide lo cano.", "Nora spots the dog. ", "Nora sees the dog."),
        ("", "Anything", ""),
        ("<p>Nora</p><p>Hugo</p>", "<p>Norah</p><p>", "Hugo</p>"),
        ("Nora vide lo cano nero.", "NORA GLIMPSES THE BL", "ACK dog."),
        ("Nora vide https://a.org/b.", "NORA sees ht", "tps://a.org/b."),
        ('Nora vide "Hugo".', "Nora spots “Hu", "go”."),
        ("Nora vide «Hugo».", 'NORA sees "', 'Hugo".'),
    ],
)
def test_completion(translator, line, prefix, rest):
    assert translator.complete(line, prefix) == (prefix + rest, rest)


@pytest.mark.parametrize(
    ("prefix", "options", "rest"),
    [
        ("Norah sees ", {"unknown": "mark"}, "the [[blorf]]."),
        ("Nora spots the bl", {"unknown": "mark"}, "orf."),
        ("Norah sees ", {"unknown": "drop"}, "the."),
        ("Nora spots the big ", {"glossary": {"blorf": "big bad wolf"}}, "bad wolf."),
        ("Nora spots the big b", {"glossary": {"blorf": "big bad wolf"}}, "ad wolf."),
        ("Nora spots the big bad wolf", {"glossary": {"blorf": "big bad wolf"}}, "."),
        ("Nora spots ", {"glossary": {"blorf": "Boeing 747"}}, "the Boeing 747."),
    ],
)
def test_completion_honours_the_options(translator, prefix, options, rest):
    assert translator.complete("Nora vide lo blorf.", prefix, **options).rest == rest


@pytest.fixture(scope="module")
def french(tmp_path_factory):
    pairs = [
        (f"We {verb} {n},{n}00.5 {noun}.", f"Nous {verbe} {n}\u00a0{n}00,5 {nom}.")
        for n in range(1, 10)
        for verb, verbe in [("see", "voyons"), ("have", "avons")]
        for noun, nom in [("cases", "cas"), ("rainbows", "arcs-en-ciel")]
    ]
    return dsmt.train(pairs, output=tmp_path_factory.mktemp("french") / "model", jobs=1)


@pytest.mark.parametrize(
    ("prefix", "rest"),
    [
        ("On voit 1", "\u00a0250,75 arcs-en-ciel."),
        ("On voit 1 2", "50,75 arcs-en-ciel."),
        ("On voit 1,2", "50.75 arcs-en-ciel."),
        ("On voit 1 250,75 arcs-", "en-ciel."),
    ],
)
def test_completion_in_the_target_s_style(french, prefix, rest):
    assert french.complete("We see 1,250.75 rainbows.", prefix).rest == rest


def test_a_number_is_completed_in_an_unspaced_script(tmp_path):
    pairs = [(f"I have {n} dogs.", f"我有{n}只狗。") for n in range(2, 9)]
    translator = dsmt.train(pairs, output=tmp_path / "model", jobs=1)
    assert translator.complete("I have 120 dogs.", "他有1").rest == "20只狗。"


def test_a_prefix_helps_to_predict_the_next_word(translator):
    free = helped = total = 0
    for source, target in FRESH[:40]:
        words, plain = target.split(), translator.translate(source).text.split()
        for place, word in enumerate(words):
            prefix = "".join(f"{each} " for each in words[:place])
            helped += translator.complete(source, prefix).rest.split()[:1] == [word]
            free, total = free + (plain[place : place + 1] == [word]), total + 1
    assert helped > max(free, 0.85 * total)


@pytest.mark.parametrize("seed", range(4))
def test_any_prefix_is_kept_and_so_is_every_literal(translator, seed):
    draw, literals = random.Random(seed), translator.model.parts.target.literals
    extras = ["5", "7", "%s", "%d", "{name}", "--all", "<br>", "blorf"]
    for source, target in draw.sample(FRESH, 25):
        words, typed, added = source.split(), target.split(), draw.sample(extras, 3)
        for each in added:
            words.insert(draw.randrange(len(words)), each)
        for each in [*draw.sample(added, 2), "qux"]:
            typed.insert(draw.randrange(len(typed)), each)
        line, prefix = " ".join(words), " ".join(typed)[: draw.randrange(60)]
        text = translator.complete(line, prefix).text
        assert text.startswith(prefix)
        assert Counter(t.text for t in literals(text)) == Counter(t.text for t in literals(line))


def test_a_stored_translation_is_completed_and_limits_are_stated(folder):
    translator = dsmt.load(folder)
    translator.learn("Lo cano dormi.", "Zzz, goes the hound.")
    assert translator.complete("Lo cano dormi.", "Zzz, go").rest == "es the hound."
    for line, prefix in (("cano " * 301, ""), ("cano", "dog " * 301)):
        with pytest.raises(DsmtError, match="300 tokens"):
            translator.complete(line, prefix)


def test_confidence_is_calibrated_and_ranks(translator):
    pairs = FRESH + [(s.replace("a ", "ax "), t) for s, t in FRESH[:40]]
    results = [translator.translate(source, memory=False) for source, _ in pairs]
    quality = [
        sacrebleu.sentence_chrf(r.text, [t]).score / 100 for r, (_, t) in zip(results, pairs)
    ]
    confidence = [each.confidence for each in results]
    assert spearmanr(confidence, quality)[0] > 0.5
    assert np.mean(confidence[:150]) == pytest.approx(np.mean(quality[:150]), abs=0.04)
    words = [(w, t) for each, (_, t) in zip(results, pairs) for w in each.word_confidences]
    right, wrong = ([w.confidence for w, t in words if (w.word in t) == is_in] for is_in in (1, 0))
    assert np.mean(right) > np.mean(wrong) + 0.2


def test_word_confidences_point_into_the_text(translator):
    best = translator.translate("  <p>Nora vide lo blorf.</p>\t7\tNora vide 3 cani.")
    words = best.word_confidences
    assert [best.text[each.start : each.stop] for each in words] == [each.word for each in words]
    assert min(words, key=lambda each: each.confidence).word == "blorf"
    assert [each.confidence for each in words[-5:]] == [1.0] * 5  # from the memory
    assert translator.translate("").confidence == 1.0


def test_a_line_whose_words_are_all_dropped_is_doubted(translator):
    assert translator.translate("blorf quux", unknown="drop").confidence == 0


def test_the_command_weighs_its_lines_together(translator, monkeypatch):
    lines = ["", "Nora vide 3 cani.", *(source for source, _ in FRESH[:6]), "7. Blorf! Lo cano."]
    alone = [f"{each.confidence:.2f}\t{each}" for each in map(translator.translate, lines)]
    batches, evidence = [], translator.evidence
    monkeypatch.setattr(translator, "evidence", lambda each: batches.append(each) or evidence(each))
    assert dsmt.translate(translator, lines, confidence=True, jobs=1) == alone
    assert list(map(len, batches)) == [len(lines)]


def test_the_regression_equals_scikit_learn_s():
    from sklearn.linear_model import LogisticRegression

    draw = np.random.default_rng(0)
    evidence = draw.normal(size=(300, 4))
    outcomes = 1.0 * (evidence @ [2, -1, 0, 1] + draw.logistic(size=300) > 0)
    theirs = LogisticRegression(alpha=2.0, fit_intercept=False, tol=1e-9).fit(evidence, outcomes)
    assert regression(evidence, outcomes, np.zeros(4), 2.0) == pytest.approx(theirs.coef_[0], 1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_the_index_finds_the_nearest_sentence(seed):
    draw = np.random.default_rng(seed)
    rows = [draw.integers(3, 30, draw.integers(1, 10)).tolist() for _ in range(200)]
    index = SentenceIndex.of(Ragged.from_rows(rows))
    for row in rows[:20]:
        query = [*row[: len(row) // 2], 31, *row[len(row) // 2 :]]
        slow = [1 - edit_distance(query, each) / max(len(query), len(each)) for each in rows]
        found, similarities = index.nearest(np.array(query, np.int32), 3)
        assert similarities.tolist() == pytest.approx([slow[each] for each in found])
        assert similarities[0] == pytest.approx(max(slow))


def test_near_matches_include_the_latest_corrections(folder):
    translator = dsmt.load(folder)
    first, second, _ = translator.translate("Nora vide 5 cani.").matches
    assert first == ("Nora vide 5 cani.", "Nora sees 5 dogs.", 1.0) and second.similarity == 0.8
    for target in ("First try.", "Nora spots 5 dogs."):
        translator.learn("Nora vide 5 cani.", target)
    assert translator.matches("Nora vide 5 cani neri.", 1) == [
        ("Nora vide 5 cani.", "Nora spots 5 dogs.", pytest.approx(5 / 6))
    ]
    assert translator.matches("Blorf") == []
    with pytest.raises(DsmtError, match="0 or more"):
        translator.matches("Nora vide 5 cani.", -1)
