import gzip
import re
from math import log

import numpy as np
import pytest

from dsmt.core.errors import DsmtError
from dsmt.core.ragged import Ragged
from dsmt.lm.arpa import read_arpa
from dsmt.lm.kneser_ney import estimate
from dsmt.text.vocabulary import RESERVED, Vocabulary
from tests.lm import slow
from tests.lm_scores import word_scores

# As SRILM writes them: a blank first line, no <unk>, -99 for <s>, back-offs left out.
SRILM = """
\\data\\
ngram 1=4
ngram 2=3
ngram 3=1

\\1-grams:
-0.7\t</s>
-99\t<s>\t-0.5
-0.6\ta\t-0.25
-0.9\tb

\\2-grams:
-0.2\t<s> a\t-0.125
-0.4\ta b
-0.3\tb </s>

\\3-grams:
-0.1\t<s> a b

\\end\\
"""


@pytest.fixture
def read(tmp_path):
    def read(text, vocabulary=None):
        (tmp_path / "lm.arpa").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_arpa(tmp_path / "lm.arpa", vocabulary or Vocabulary())

    return read


def log10_scores(cells, text):
    return word_scores(cells, Ragged.from_rows(text)).values / log(10)


def test_srilm_file_by_hand(read):
    vocabulary = Vocabulary(["other", "b"])
    cells = read(SRILM, vocabulary)
    assert vocabulary.words[3:] == ["other", "b", "a"]
    assert log10_scores(cells, [[5, 4]]) == pytest.approx([-0.2, -0.1, -0.3])
    assert log10_scores(cells, [[5, 5]]) == pytest.approx([-0.2, -0.975, -0.95])
    assert log10_scores(cells, [[3]]) == pytest.approx([-100.5, -0.7])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SRILM.replace("\n", "\r\n"),
        SRILM.replace("\t", "  ").replace("\n", " \t\n"),
        SRILM.replace("\n\n", "\n").strip(),
        "Made by some other tool\n" + SRILM.replace("=", " =  "),
        SRILM.replace("-0.125", "-1.25e-01").replace("-0.6", "-.06E+1").replace("-99", "-inf"),
        gzip.compress(SRILM.encode(), mtime=0),
    ],
    ids=["windows", "spaces", "compact", "comment", "numbers", "gzip"],
)
def test_other_spellings_give_the_same_model(read, text):
    assert read(text).tobytes() == read(SRILM).tobytes()


@pytest.mark.parametrize("seed", range(20))
def test_models_with_holes_follow_the_back_off_rule(read, seed):
    """Contexts and suffixes are missing, back-offs have either sign, and lines are shuffled."""
    random, order = np.random.default_rng(seed), 1 + seed % 5
    text = slow.random_text(random, 30, [3, 0, 4, 5, 6, 7])
    model = {
        ngram: (-3 - random.random(), random.uniform(-1, 0.5) * (len(ngram) < order) * (flip < 0.3))
        for ngram in slow.kneser_ney(text, order)
        if (flip := random.random()) < 0.5 or len(ngram) == 1
    }
    sections = [
        [
            f"{p}\t{' '.join(slow.WORDS[w] for w in g)}\t{b}"
            for g, (p, b) in model.items()
            if len(g) == n
        ]
        for n in range(1, order + 1)
    ]
    lines = ["\\data\\", *(f"ngram {n}={len(rows)}" for n, rows in enumerate(sections, 1))]
    for n, rows in enumerate(sections, 1):
        lines += [f"\\{n}-grams:", *random.permutation(rows)]
    cells = read("\n".join([*lines, "\\end\\"]), Vocabulary(slow.WORDS[3:]))
    again = read(slow.arpa_of(cells), Vocabulary(slow.WORDS[3:]))
    test = text + slow.random_text(random, 50, range(3, 10))
    for found in (cells, again):
        expected = np.array(slow.word_scores(model, test)) / log(10)
        np.testing.assert_allclose(log10_scores(found, test), expected, atol=1e-5)


def test_a_back_off_at_the_highest_order_is_never_used(read):
    assert read(SRILM.replace("<s> a b", "<s> a b\t-3")).tobytes() == read(SRILM).tobytes()


def test_the_unknown_word_may_be_in_capitals(read):
    lower = SRILM.replace("b\n", "<unk>\n").replace("\tb ", "\t<unk> ")
    for count in (1, 9):
        assert read(lower.replace("<unk>", "<UNK>", count)).tobytes() == read(lower).tobytes()
    assert log10_scores(read(lower.replace("unk", "UNK")), [[9]]) == pytest.approx([-1.4, -0.3])
    vocabulary = Vocabulary()
    read(lower.replace("\ta", "\t<UNK>").replace("> a", "> <UNK>"), vocabulary)
    assert vocabulary.words[3:] == ["<UNK>"]


@pytest.mark.parametrize(
    ("start", "name"),
    [
        ("iARPA\n", "iARPA.*compile-lm"),
        ("\nqARPA 3 256 256 256\n", "qARPA"),
        ("blmt 3 4 3 1\n\0", "IRSTLM binary"),
        ("SRILM_BINARY_NGRAM_002\n\0", "SRILM binary"),
    ],
)
def test_other_dialects_are_refused_by_name(read, start, name):
    with pytest.raises(DsmtError, match=name):
        read(start + SRILM)


def test_a_section_may_be_empty(read):
    cells = read(SRILM.replace("3=1", "3=0").replace("-0.1\t<s> a b\n", ""))
    assert log10_scores(cells, [[3, 4]]) == pytest.approx([-0.2, -0.525, -0.3])
    assert read(slow.arpa_of(cells)).tobytes() == cells.tobytes()


@pytest.mark.parametrize("order", [1, 3, 7])
def test_writing_then_reading_keeps_the_scores(read, order):
    odd = ["नमस्ते", "a\u00a0b", "c\u2028d", "\x0c", "|||", "-0.5", "\\end\\", "x" * 3000]
    words = [*RESERVED, "unused", *odd, *slow.WORDS[12:]]
    random = np.random.default_rng(order)
    cells = estimate(Ragged.from_rows(slow.random_text(random, 400, range(399, 3, -1))), order)
    vocabulary = Vocabulary(words[3:])
    again = read(slow.arpa_of(cells, words), vocabulary)
    test = slow.random_text(random, 200, range(400, 2, -1))
    assert vocabulary.words == words
    np.testing.assert_allclose(log10_scores(again, test), log10_scores(cells, test), atol=1e-6)


@pytest.mark.parametrize("word", [*RESERVED, "a b", "a\tb", "a\rb", "a\n", ""])
def test_words_that_the_format_cannot_hold_are_refused_by_name(word):
    cells = estimate(Ragged.from_rows([[4]]), 2)
    with pytest.raises(DsmtError, match=re.escape(repr(word))):
        slow.arpa_of(cells, [*RESERVED, "fine", word])
    assert "fine" in slow.arpa_of(cells, [*RESERVED, word, "fine"])  # the model lacks the word


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("\\data\\", "data", 21, "Is it an ARPA file"),
        ("ngram 2=3", "ngram 3=3", 4, "ngram 2=COUNT"),
        ("ngram 2=3", "ngram 2=-3", 4, "ngram 2=COUNT"),
        ("2=3", "2=2", 16, "more 2-grams"),
        ("2=3", "2=4", 17, "fewer 2-grams"),
        ("1=4", "1=999999990", 12, "fewer 1-grams"),
        ("2=3", "2=999999990", 17, "fewer 2-grams"),
        ("2=3", "2=99999999999999", 4, "at most 1,000,000,000"),
        ("ngram 3=1", "\n".join(f"ngram {n}=1" for n in range(3, 40)), 35, "at most 32"),
        ("\\2-grams:", "\\3-grams:", 13, "expected \\2-grams:"),
        ("\\end\\\n", "", 20, "the file ends"),
        ("-0.1\t<s> a b\n\n\\end\\\n", "", 18, "cut off"),
        ("-0.4", "nan", 15, "log probability"),
        ("-0.4", "0.4", 15, "log probability"),
        ("-0.4", "-0,4", 15, "log probability"),
        ("-0.4", "-1e99", 15, "log probability"),
        ("-0.25", "inf", 10, "back-off"),
        ("-0.25", "1e", 10, "back-off"),
        ("-0.25", "-0.25 1", 10, "expected a log probability"),
        ("\ta b", "\ta", 15, "expected a log probability"),
        ("\ta b", "\ta c", 15, "not among the 1-grams"),
        ("\tb </s>", "\ta b", 16, "twice"),
        ("-0.9\tb", "-0.9\ta", 11, "twice"),
        ("-0.7\t</s>", "-0.7\tc", 11, "lack </s>"),
        (SRILM, "", 1, "Is it an ARPA file"),
        (SRILM, "mmap lm http://kheafield.com/code format version 5\n\0\0", 1, "KenLM binary"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_name_the_file_and_line(read, old, new, line, message):
    with pytest.raises(DsmtError, match=rf"lm\.arpa, line {line}: .*{re.escape(message)}"):
        read(SRILM.replace(old, new))


def test_a_file_cut_off_anywhere_is_refused(read):
    for length in range(len(SRILM) - 1):
        with pytest.raises(DsmtError, match=r"lm\.arpa, line \d+"):
            read(SRILM[:length])


def test_damaged_files_are_refused_or_give_a_usable_model(read):
    random, accepted = np.random.default_rng(0), 0
    pieces = [*re.findall(rb"\S+|\s", SRILM.encode()), b"", b"\0", b"\xff", b"9" * 400, b"<unk>"]
    pieces += [b"-inf", b"nan", b"e", b"-", b".", b"0", b"1e-999", b"-999999", b"\r"]
    for _ in range(1000):
        data = re.findall(rb"\S+|\s", SRILM.encode())
        for place in random.integers(0, len(data), random.integers(1, 3)):
            kept = data[place][: random.integers(2) * random.integers(9)]
            data[place] = kept + pieces[random.integers(len(pieces))]
        try:
            cells = read(b"".join(data), vocabulary := Vocabulary())
        except DsmtError as error:
            assert re.search(r"lm\.arpa, line \d+", str(error))
        else:
            accepted += 1
            assert np.isfinite(log10_scores(cells, [[3, 4, 3, 3, 9, 4, 4], []])).all()
            assert slow.model_of(cells, vocabulary.words)
    assert 20 < accepted < 500
