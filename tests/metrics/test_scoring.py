import numpy as np
import pytest
from sacrebleu import corpus_bleu, corpus_chrf, corpus_ter

from dsmt.core.errors import DsmtError
from dsmt.metrics.scoring import compare, score

OUTPUT = ["The cat sat on the mat, purring.", "", "It rained all day long."]
FIRST = ["The cat sat on a mat, purring.", "Hello!", "It was raining all day long."]
SECOND = ["A cat sat on the mat and purred.", "Hi.", "All day it rained."]


@pytest.mark.parametrize("tokenized, splitting", [(False, "13a"), (True, "none")])
@pytest.mark.parametrize("streams", [[FIRST], [FIRST, SECOND], [FIRST, SECOND, FIRST[::-1]]])
def test_scores_are_sacrebleus(streams, tokenized, splitting):
    scores = score(OUTPUT, list(zip(*streams)), tokenized=tokenized)
    bleu = corpus_bleu(OUTPUT, streams, tokenize=splitting)
    expected = bleu, corpus_chrf(OUTPUT, streams), corpus_ter(OUTPUT, streams)
    assert [each[:2] for each in scores] == [(each.name, each.score) for each in expected]
    assert scores[0].length_ratio == bleu.ratio
    assert f"nrefs:{len(streams)}|" in scores[0].signature
    assert f"tok:{splitting}|" in scores[0].summary


def test_sentences_may_have_different_numbers_of_references():
    (bleu,) = score(FIRST, [FIRST[:1], [SECOND[1], FIRST[1]], FIRST[2:]], metrics=["bleu"])
    assert bleu.score == pytest.approx(100) and "nrefs:var" in bleu.signature


@pytest.mark.parametrize("references", [FIRST, [FIRST], "abc", [["a"], [], ["c"]], [[["a"]]] * 3])
def test_other_shapes_of_references_are_refused(references):
    with pytest.raises(DsmtError, match=r"as in \[\[r1\], \[r2\], \[r3\]\]"):
        score(OUTPUT, references)


def test_other_bad_input():
    for hypotheses in ([], "abc", [["a"]]):
        with pytest.raises(DsmtError, match="list of strings"):
            score(hypotheses, [["a"]])
    with pytest.raises(DsmtError, match="bleu, chrf, ter"):
        score(["a"], [["a"]], metrics=["meteor"])
    with pytest.raises(DsmtError, match="baseline"):
        compare({"only": ["a"]}, [["a"]])
    with pytest.raises(DsmtError, match="2 hypotheses in long"):
        compare({"base": ["a"], "long": ["a", "b"]}, [["a"]])


def test_only_a_real_difference_is_significant():
    random = np.random.default_rng(0)
    words = random.integers(50, size=(60, 10)).astype(str)

    def system(errors):
        return list(map(" ".join, np.where(random.random(words.shape) < errors, "x", words)))

    base = system(0.3)
    systems = {"base": base, "same": base, "alike": system(0.3), "better": system(0.1)}
    rows = compare(systems, [[" ".join(row)] for row in words], metrics=["bleu"])
    assert [row.system for row in rows] == list(systems)
    assert (rows[0].p_value, rows[1].p_value) == (None, 1)
    assert rows[2].p_value > 0.05 and rows[3].p_value < 0.01
