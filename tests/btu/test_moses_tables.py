import gzip
import math
import random
import re

import numpy as np
import pytest

from dsmt.btu.moses_reader import read_table
from dsmt.btu.moses_writer import write_table
from dsmt.btu.table import ENTERING, LEAVING
from dsmt.core.errors import DsmtError
from dsmt.text.vocabulary import Vocabulary

PHRASES = """\
das haus ||| the house ||| 0.5 0 ||| 1-1 0-0 ||| 4 3 1 ||| |||
das ||| the ||| 1 2.718
das\thaus|||home\u00a0town|||0.25 1e-3|||0-0 1-0|||2 3 2

 ||| nothing ||| 1 1
ja ||| ||| 0.1 0.1
"""
REORDERING = """\
das haus ||| the house ||| 0.5 0.25 0.125
unseen ||| the ||| 0.1 0.1 0.1
"""


@pytest.fixture
def read(tmp_path):
    def read(phrases, reordering=None, scores=2, directions=(ENTERING,)):
        (tmp_path / "phrases").write_text(phrases, "utf-8")
        (tmp_path / "reordering").write_text(reordering or "", "utf-8")
        paths = tmp_path / "phrases", None if reordering is None else tmp_path / "reordering"
        source, target = Vocabulary(), Vocabulary()
        return read_table(*paths, source, target, scores, 3, directions), source.words, target.words

    return read


def written(folder, name="phrase-table.gz"):
    return gzip.decompress((folder / name).read_bytes()).split(b"\n")[:-1]


@pytest.mark.parametrize("direction", [ENTERING, LEAVING])
def test_reading(read, units_of, direction):
    table, source, target = read(PHRASES, REORDERING, directions=(direction,))
    units = {
        (" ".join(source[w] for w in s), " ".join(target[w] for w in t)): unit
        for (s, t), unit in units_of(table).items()
    }
    assert {pair: (unit["links"], unit["count"]) for pair, unit in units.items()} == {
        ("das haus", "the house"): ([(0, 0), (1, 1)], 1),
        ("das haus", "home\u00a0town"): ([(0, 0), (1, 0)], 2),
        ("das", "the"): ([], 1),
        ("ja", ""): ([], 1),
    }
    house = units["das haus", "the house"]
    assert house["scores"] == pytest.approx([math.log(0.5), -100])
    assert np.exp(house["reordering"][direction]) == pytest.approx([0.5, 0.25, 0.125])
    assert np.count_nonzero(table.reordering) == 3
    assert "unseen" not in source


def test_without_a_reordering_table(read, tmp_path):
    table, source, target = read(PHRASES)
    assert table.reordering.shape == (4, 2, 0)
    write_table(table, source, target, tmp_path)
    assert (
        written(tmp_path)[0]
        == "das haus ||| home\u00a0town ||| 0.25 0.001 ||| 0-0 1-0 ||| ||| |||".encode()
    )
    assert not (tmp_path / "reordering-table.gz").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a ||| b", "expected 'source"),
        ("a ||| b ||| 1", "expected 2 scores and found 1"),
        *((f"a ||| b ||| 1 {bad}", "finite numbers") for bad in ("x", "-1", "nan", "inf")),
        *((f"a ||| b ||| 1 1 ||| {bad}", "not a link") for bad in ("0-1", "1-0", "0", "256-0")),
        ("a ||| b ||| 1 1 ||| ||| 1 1 many", "finite numbers"),
        ("a [X] ||| b [X] ||| 1 1", "non-terminal"),
        ("a|NN ||| b ||| 1 1", "factors"),
        ("a " * 256 + "||| b ||| 1 1", "more than 255 words"),
    ],
)
def test_errors_name_the_file_and_line(read, line, message):
    with pytest.raises(DsmtError, match=f"phrases, line 2: .*{message}"):
        read(f"a ||| a ||| 1 1\n{line}\n")


def test_other_errors(read):
    with pytest.raises(DsmtError, match="reordering, line 1: expected 6 scores"):
        read(PHRASES, REORDERING, directions=(ENTERING, LEAVING))
    with pytest.raises(DsmtError, match="no phrase pairs"):
        read("\n")


def test_damaged_tables_are_refused_or_sound(read, tmp_path):
    chance, accepted = random.Random(0), 0
    pieces = [*"|||  \t\n\r-0129e.[]é", "|||", "1e38", "1e-320", "255", ""]
    for _ in range(300):
        texts = [list(PHRASES), list(REORDERING)]
        for text in chance.choices(texts, k=2):
            text[chance.randrange(len(text))] = chance.choice(pieces)
        try:
            table, source, target = read(*map("".join, texts))
        except DsmtError as error:
            assert re.search(r"(phrases|reordering), line \d", str(error))
            continue
        accepted += 1
        assert np.isfinite(table.scores).all() and np.isfinite(table.reordering).all()
        source_lengths = np.repeat(table.sources.lengths, np.diff(table.first_unit))
        for side, lengths in ("source", source_lengths), ("target", table.targets.lengths):
            assert (table.links.values[side] < np.repeat(lengths, table.links.lengths)).all()
        write_table(table, source, target, tmp_path, with_counts=True)
        assert len(written(tmp_path)) == len(table.counts)
    assert 30 < accepted < 270


def test_lines_are_in_byte_order(read, tmp_path):
    chance, words = random.Random(1), ["a", "a!", "a\x01", "ab", "~", "{", "é", "😀", "\uffee", "["]
    sides = [" ".join(chance.choices(words, k=chance.choice([1, 2, 3, 40]))) for _ in range(300)]
    pairs = {(chance.choice(sides), chance.choice(["", *sides])) for _ in range(2000)}
    write_table(*read("".join(f"{s} ||| {t} ||| 1 1\n" for s, t in pairs)), tmp_path)
    assert written(tmp_path) == sorted(written(tmp_path))
    assert {
        tuple(map(str.strip, line.decode().split("|||")[:2])) for line in written(tmp_path)
    } == pairs


def test_numbers_are_written_as_printf_writes_them(read, tmp_path):
    edges = [1, 0.9999996, 0.999999, 1e-4, 9.9999e-5, 100, 999999, 999999.9, 1234567, 0, 3e38]
    values = [*edges, *10 ** np.random.default_rng(0).uniform(-44, 10, 2000)]
    table, source, target = read(f"a ||| b ||| {' '.join(map(str, values))}", scores=len(values))
    write_table(table, source, target, tmp_path)
    expected = [f"{math.exp(score):g}" for score in table.scores[0].tolist()]
    assert written(tmp_path)[0].decode().split("|||")[2].split() == expected


@pytest.mark.parametrize("word", ["a|b", "|||", "[X]", "two words", ""])
def test_words_that_moses_would_misread_are_refused(read, tmp_path, word):
    table, source, target = read("a ||| b ||| 1 1")
    write_table(table, source, [*target, word], tmp_path)  # harmless while the table lacks it
    with pytest.raises(DsmtError, match=re.escape(repr(word))):
        write_table(table, source, [*target[:-1], word], tmp_path)


def test_a_long_table_is_read_as_splitting_its_lines_would(read, units_of):
    chance, expected, lines = random.Random(2), {}, []
    while len(expected) < 9000:  # more than a block
        source, target = ([f"é{chance.randrange(99)}" for _ in range(3)] for _ in "st")
        links = [(chance.randrange(3), chance.randrange(3)) for _ in range(chance.randrange(6))]
        scores = f"{chance.random():g} {chance.random():.3e}"
        sides = " ".join(source), " ".join(target)
        expected[sides] = sorted(set(links)), [math.log(float(each)) for each in scores.split()]
        lines.append(" ||| ".join([*sides, scores, " ".join(f"{i}-{j}" for i, j in links)]))
    table, source, target = read("\n".join(lines))
    assert source[3:] == list(dict.fromkeys(word for line in lines for word in line.split()[:3]))
    assert len(table.counts) == len(expected)
    for (s, t), unit in units_of(table).items():
        links, scores = expected[" ".join(source[w] for w in s), " ".join(target[w] for w in t)]
        assert unit["links"] == links and np.allclose(unit["scores"], scores, atol=1e-5)
    for fault in ("a ||| b", "a|b ||| c ||| 1 1"):
        with pytest.raises(DsmtError, match=f"line {len(lines) + 2}:"):
            read("\n".join([*lines, "", fault]))
