"""Translating many lines at once, and the short way of writing a plain sentence."""

import sqlite3
import sys

import pytest

import dsmt
from dsmt import DsmtError

WORDS = {"chat": "cat", "chien": "dog", "homme": "man", "enfant": "child"}
PAIRS = [
    (f"{article}{word} voit {other}.", f"The {WORDS[word]} sees {english}.")
    for article, word in (("Le ", "chat"), ("Le ", "chien"), ("L’", "homme"), ("L’", "enfant"))
    for other, english in (("l’homme", "the man"), ("le chat", "the cat"), ("7 chats", "7 cats"))
]


@pytest.fixture(scope="module")
def translator(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    return dsmt.train(PAIRS * 3, output=folder, recipe="dense", jobs=1)


def test_one_capital_is_no_shouting(translator):
    assert translator.translate("L’enfant voit 25 chats.").text == "The child sees 25 cats."


@pytest.mark.parametrize(
    "line",
    [
        "L’homme voit le chien.",
        "le chien voit « Zorblat » !",
        "Le CHAT voit l’enfant",
        "LE CHAT VOIT L’HOMME.",
        'Le chat voit "le chien", etc. Le Chien voit.',
        "Zorblat.",
    ],
)
def test_a_text_that_needed_no_links_is_the_one_that_links_give(translator, line):
    for translation in translator.kbest(line, 30):
        for piece in translation.pieces:
            assert piece.text == piece.wording.written.text


def test_one_job_reads_an_iterator_on_the_caller_s_thread(translator):
    def lines():
        rows = sqlite3.connect(":memory:").execute("values ('chat'), ('chien')")
        return (line for (line,) in rows)

    assert [each.text for each in translator.translate_all(lines(), jobs=1)] == ["cat", "dog"]
    assert dsmt.translate(translator, lines(), jobs=1) == ["cat", "dog"]


def test_an_iterator_that_exits_ends_the_call(translator):
    with pytest.raises(SystemExit):
        list(translator.translate_all(map(sys.exit, ["chat"]), jobs=2))


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_lines_before_a_bad_one_are_translated(translator, jobs):
    found = []
    with pytest.raises(DsmtError, match="at most"):
        for each in translator.translate_all(["chat"] * 5 + ["a" * 2_000_000], jobs=jobs):
            found.append(each.text)
    assert found == ["cat"] * 5
