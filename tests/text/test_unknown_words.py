import numpy as np
import pytest

from dsmt.system.encoding import Codec
from dsmt.text.language import Language
from dsmt.text.unknown_words import Rarities, StandIns, learn_rarities
from dsmt.text.vocabulary import Vocabulary

COUNTS = {"Holz": 9, "Bank": 30, "Tür": 12, "Haus": 40, "Haustür": 1, "spielen": 20, "spielte": 2}


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("holzbank", "Holz Bank"),
        ("Holzbank", "Holzbank"),  # as short as a name
        ("Spielend", "Spielend"),
        ("Holz-Haus-Bank", "Holz Haus Bank"),
        ("spielend", "spielen"),
        ("Haustür", "Haustür"),
        ("Zorblat", "Zorblat"),
        ("Holz3", "Holz3"),
        ("holz" * 1000, "holz" * 1000),
    ],
)
def test_stand_ins(word, expected):
    rarities = Rarities(np.array([0, 0, 0, *COUNTS.values()]), [True, True])
    assert StandIns(Vocabulary(COUNTS), rarities)(word) == expected.split()


def test_words_that_translators_copy_are_not_replaced():
    stems = [f"wort{a}{b}" for a in "abcdefg" for b in "abcdefg"]
    names = [f"Name{stem[4:]}" for stem in stems]
    source, target = Vocabulary(), Vocabulary()
    sides = source.add(zip(stems, names)), target.add(("word", name) for name in names)
    assert learn_rarities(*sides, source, target).replaced == [True, False]


def test_a_word_of_the_held_out_pairs_alone_is_unknown():
    rarities = Rarities(np.array([0, 0, 0, *COUNTS.values(), 0]), [True, True])
    source = Language(Vocabulary([*COUNTS, "holzbank"]), tokenized=True)
    codec = Codec(source, Language(Vocabulary(), True), StandIns(source.vocabulary, rarities))
    assert codec.read("Haustür holzbank").tokens == ["Haustür", "Holz", "Bank"]
