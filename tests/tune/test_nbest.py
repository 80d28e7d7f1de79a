import gzip
from itertools import islice

import numpy as np
import pytest
from sacrebleu import corpus_bleu

from dsmt.core.errors import DsmtError
from dsmt.formats.nbest import Entry, format_entry, parse_entry
from dsmt.tune.loop import TuneSettings
from dsmt.tune.nbest import read_nbest, tune_nbest
from dsmt.tune.rerank import RerankSettings, train_reranker

SAMPLE = """\
0 ||| a small house  ||| LM0= -12.5 TM0= -1.25 -3 pp_haus~house= 2 ||| -2.75 ||| 0-0 1-1
0 ||| a ||| b ||| LM0= -1e1 TM0= -2 -4.5 ||| -3
1 |||  ||| LM0= -1 wt_x= 0.5 TM0= 0 0 pp_haus~house= 1 ||| -1 |||
1 ||| 7 ||| LM0= -2 TM0= 1 0 ||| -2
"""
REFERENCES = [["a small house"], ["7"]]


def read(tmp_path, text):
    (tmp_path / "lists").write_bytes(text.encode())
    return read_nbest(tmp_path / "lists")


def tune_from_its_weights(nbest, references, settings):
    return tune_nbest(nbest, references, settings, start=nbest.weights())


def test_reading_and_writing(tmp_path):
    nbest = read(tmp_path, SAMPLE)
    entries, names = list(nbest.entries(nbest.scores)), ["LM0", "TM0", "TM0"]
    assert entries[:3] == [
        Entry(0, "a small house", names, [-12.5, -1.25, -3], {"pp_haus~house": 2}, -2.75),
        Entry(0, "a ||| b", names, [-10, -2, -4.5], {}, -3),
        Entry(1, "", names, [-1, 0, 0], {"wt_x": 0.5, "pp_haus~house": 1}, -1),
    ]
    written = "\ufeff" + "".join(f"{format_entry(entry)}\r\n" for entry in entries) + "\r\n"
    assert list(read(tmp_path, written).entries(nbest.scores)) == entries
    assert np.diff(nbest.rescored(nbest.weights())).ravel() == pytest.approx([-0.25, -1], abs=1e-4)


@pytest.mark.parametrize(
    "line",
    [
        "3||| a b ||| LM0= -1 ||| -2",
        "3|||a b ||| LM0= -1 ||| -2 ||| 0-0 1-1",
        "3 ||| a b  ||| LM0: -1 ||| -2",
    ],
)
def test_the_spellings_of_moses(line):
    assert parse_entry(line) == Entry(3, "a b", ["LM0"], [-1], {}, -2)


def test_dense_names_may_have_underscores(tmp_path):
    lines = [
        "0 ||| a ||| TM_in= 1 2 w_a= 9 LM_in= 3 LM_out= 4 ||| 0",
        "0 ||| b ||| TM_in= 5 6 LM_out= 8 LM_in= 7 ||| 0",
        "1 ||| c ||| TM_in= 0 0 LM_in= 1 LM_out= 2 w_c= 3 w_a= 4 ||| 0",
    ]
    nbest = read(tmp_path, "\n".join(lines))
    assert [format_entry(e, keep_underscores=True) for e in nbest.entries(nbest.scores)] == [
        "0 ||| a ||| TM_in= 1 2 LM_in= 3 LM_out= 4 w_a= 9 ||| 0",
        "0 ||| b ||| TM_in= 5 6 LM_in= 7 LM_out= 8 ||| 0",
        lines[2],
    ]
    assert nbest.dense_names == ["TM_in", "TM_in", "LM_in", "LM_out"]
    assert nbest.sparse_names == ["w_a", "w_c"]
    assert read(tmp_path, "0 ||| a ||| LM_in= 1 ||| 0").dense_names == ["LM_in"]
    with pytest.raises(DsmtError, match="no dense feature"):
        read(tmp_path, "0 ||| a ||| w_a= 1 ||| 0\n0 ||| b ||| w_b= 1 ||| 0")


def test_awkward_names_stay_dense_or_sparse():
    entry = parse_entry(format_entry(Entry(0, "x", ["word_count"], [2], {"a ||| b": 1}, 0)))
    assert (entry.names, entry.sparse) == (["word-count"], {"_a~|||~b": 1})


@pytest.mark.parametrize(
    "line, message",
    [
        ("a house", "expected 'number"),
        ("0 ||| a ||| LM0= 1", "expected 'number"),
        ("-1 ||| a ||| LM0= 1 ||| 0", "expected 'number"),
        ("2 ||| a ||| LM0= 1 ||| 0", "sentence 2 where 0 or 1"),
        ("0 ||| a ||| lm 1 ||| 0", "feature's name"),
        ("0 ||| a ||| LM0= nan ||| 0", "'nan' is not a number"),
        ("0 ||| a ||| LM0= 1e999 ||| 0", "not a number between"),
        ("0 ||| a ||| LM0= 1 2 ||| 0", "not those of the line before"),
        ("0 ||| a ||| LM0= 1 a_b= 1 2 ||| 0", "not those of the line before"),
        ("0 ||| a ||| LM0= ||| 0", "'LM0' has 0 values"),
        ("0 ||| a ||| a_b= 1 ||| 0", "not those of the line before"),
    ],
)
def test_errors_name_the_file_and_line(tmp_path, line, message):
    with pytest.raises(DsmtError, match=f"lists, line 2: .*{message}"):
        read(tmp_path, f"0 ||| a ||| LM0= 1 ||| 0\n{line}\n")


def test_an_empty_file_and_missing_references(tmp_path):
    with pytest.raises(DsmtError, match="no translations"):
        read(tmp_path, "\n")
    with pytest.raises(DsmtError, match="2 k-best lists but 1 references"):
        tune_from_its_weights(read(tmp_path, SAMPLE), [["a", "b"]], TuneSettings())
    with pytest.raises(DsmtError, match="list of references"):
        tune_from_its_weights(read(tmp_path, SAMPLE), ["a", "b"], TuneSettings())


@pytest.mark.filterwarnings("error")
def test_damaged_files_are_tuned_on_or_refused(tmp_path):
    random, refused = np.random.default_rng(0), 0
    pieces = ["", "|||", "\n", "=", "x_y=", "LM0=", "1e30", "-0", "inf", "9" * 5000, "²", "1_0"]
    for trial in range(300):
        tokens = SAMPLE.split(" ")
        for place in random.integers(len(tokens), size=random.integers(1, 3)):
            tokens[place] = pieces[random.integers(len(pieces))]
        method = ["mert", "pro", "mira", "risk", "simplex"][trial % 5]
        settings = TuneSettings(method=method, iterations=1, mert={"runs": 1})
        try:
            tuned = tune_from_its_weights(read(tmp_path, " ".join(tokens)), REFERENCES, settings)
            assert np.isfinite(tuned.point.dense).all()
        except DsmtError as error:
            refused += 1
            assert len(str(error)) < 400
    assert 100 < refused < 290


@pytest.fixture(scope="module")
def moses(shared, tmp_path_factory):
    """The first 200 lists of a real file, and their references."""
    with gzip.open(shared / "reference/decoder/test.10best.gz", "rt", encoding="utf-8") as file:
        text = "".join(line for line in file if int(line.split()[0]) < 200)
    with gzip.open(shared / "corpora/multi30k/tok/test.en.gz", "rt", encoding="utf-8") as file:
        references = [[line.strip()] for line in islice(file, 200)]
    return read(tmp_path_factory.mktemp("moses"), text), references


def sacre(nbest, scores, references):
    best = [nbest.spell(kbest.yields.row(s.argmax())) for kbest, s in zip(nbest.lists, scores)]
    return corpus_bleu(best, list(zip(*references)), tokenize="none", force=True).score / 100


def test_moses_weights_are_recovered_from_its_lists(moses, shared):
    nbest, _ = moses
    section = (shared / "reference/decoder/moses.ini").read_text().split("[weight]")[1]
    listed = [float(token) for token in section.split() if "=" not in token]
    assert nbest.weights().dense == pytest.approx(listed[:-1], abs=1e-3)


def test_tuning_and_reranking_on_moses_lists(moses):
    nbest, references = moses
    before = sacre(nbest, nbest.scores, references)
    tuned = tune_from_its_weights(nbest, references, TuneSettings())
    assert tuned.history[0].score == pytest.approx(before, abs=1e-3)
    assert tuned.score == pytest.approx(sacre(nbest, nbest.rescored(tuned.point), references))
    assert tuned.score > before
    reranker = train_reranker(nbest.pool(references), nbest.weights().dense, RerankSettings())
    scores = [reranker.scores(kbest.dense) for kbest in nbest.lists]
    assert sacre(nbest, scores, references) > before
