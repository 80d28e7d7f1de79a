"""A word seen only at the start of a sentence keeps its capital only if it may be its own."""

import pytest

import dsmt

WORDS = [a + b + c for a in "bdfg" for b in "aeiou" for c in ("la", "mi")]


def translator(folder, spell=str, source=str):
    """Each of the `WORDS` shows the case of a rare target word within a sentence."""
    pairs = [(f"We see x{word}.", f"Vidimy {spell(word)}.") for word in WORDS]
    pairs += [("The wombats sleep.", "Vombati spi."), ("The wombats eat.", "Vombati ji.")]
    pairs += [("The dogs sleep.", "Psi spi."), ("Zorblat sleep.", "Zorblatov spi.")]
    pairs += [("We see the dogs.", "Vidimy psi."), ("So we see.", "Tak vidimy.")]
    pairs += [("So rose eat.", "Rose ji.")]
    pairs = [(source(line), target) for line, target in pairs]
    return dsmt.train(pairs, output=folder, recipe="dense", jobs=1)


def test_a_common_word_loses_its_capital_and_a_name_keeps_it(tmp_path):
    ours = translator(tmp_path / "m")
    assert "vombati" in ours.translate("We see the wombats.").text
    assert ours.translate("The wombats sleep.").text == "Vombati spi."
    assert {"Zorblatov", "Rose"} <= set(ours.model.parts.target.vocabulary.words)


def in_hebrew(line):
    """But for one line, which begins with a Latin capital."""
    letters = {ord("a") + n: ord("א") + n for n in range(26)}
    return "DVD" if line == "So we see." else line.lower().translate(letters)


@pytest.mark.parametrize(
    "options", [{"spell": str.title}, {"source": str.lower}, {"source": in_hebrew}]
)
def test_it_stays_if_nouns_have_capitals_or_the_source_shows_no_names(tmp_path, options):
    assert "Vombati" in translator(tmp_path / "m", **options).model.parts.target.vocabulary
