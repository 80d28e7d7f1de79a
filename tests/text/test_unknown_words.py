from itertools import permutations

import numpy as np
import pytest

from dsmt.align.links import LINK
from dsmt.core.ragged import Ragged
from dsmt.model.encoding import Codec
from dsmt.text.language import Language
from dsmt.text.unknown_words import Rarities, StandIns, learn_rarities
from dsmt.text.vocabulary import Vocabulary

KINDS = ["form", "compound", "capitalised compound", "capitalised hyphenated compound"]
COUNTS = {"Holz": 9, "Bank": 30, "Tür": 12, "Haus": 40, "Haustür": 1, "spielen": 20, "spielte": 2}
COUNTS |= {"die": 90, "namens": 3}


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
    rarities = Rarities(np.array([0, 0, 0, *COUNTS.values()]), KINDS)
    assert StandIns(Vocabulary(COUNTS), rarities)(word, "die") == expected.split()


def test_a_capitalised_word_is_a_name_unless_a_common_word_precedes_it():
    stand_ins = StandIns(Vocabulary(COUNTS), Rarities(np.array([0, 0, 0, *COUNTS.values()]), KINDS))
    assert stand_ins("Holzhausbank", "die") == ["Holz", "Haus", "Bank"]
    for previous in ("Haus", "namens", ".", ""):
        assert stand_ins("Holzhausbank", previous) == ["Holzhausbank"]


@pytest.mark.parametrize(
    ("translation", "trusted"), [("{0}o {1}o", ["compound"]), ("{0}{1}", []), ("{0}o other", [])]
)
def test_a_kind_of_guess_is_trusted_if_translators_bear_it_out(translation, trusted):
    stems = ["holz", "bank", "haus", "wald", "berg", "feld"]
    pairs = [([stem], [f"{stem}o"]) for stem in stems] * 3
    pairs += [([a + b], translation.format(a, b).split()) for a, b in permutations(stems, 2)]
    vocabularies = Vocabulary(), Vocabulary()
    sides = [vocabulary.add(side) for vocabulary, side in zip(vocabularies, zip(*pairs))]
    links = Ragged.from_rows([[(0, 0)]] * len(pairs), LINK)
    assert learn_rarities(*sides, links, vocabularies).trusted == trusted


def test_a_word_of_the_held_out_pairs_alone_is_unknown():
    rarities = Rarities(np.array([0, 0, 0, *COUNTS.values(), 0]), KINDS)
    source = Language(Vocabulary([*COUNTS, "holzbank"]), tokenized=True)
    codec = Codec(source, Language(Vocabulary(), True), StandIns(source.vocabulary, rarities))
    (segment,), _ = source.segments(line := "Haustür holzbank", source.tokens(line))
    assert codec.read(segment).tokens == ["Haustür", "Holz", "Bank"]


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("donaron", "donar"),
        ("donación", "donación"),  # "doña" begins alike, but no other stem has both endings
        ("diciembre", "diciembre"),
        ("cantabamos", "cantábamos"),
        ("Donaron", "Donaron"),
    ],
)
def test_relatives(word, expected):
    verbs = ["habl", "cant", "bail", "trabaj"]
    known = [stem + ending for stem in verbs for ending in ("ar", "aron", "ábamos")]
    known += ["donar", "doña", "diciendo", "de"]
    rarities = Rarities(np.array([0, 0, 0, *[30] * len(known)]), ["relative"])
    assert StandIns(Vocabulary(known), rarities)(word, "de") == [expected]


@pytest.mark.parametrize(("translation", "trusted"), [("{0}o", ["relative"]), ("{0}{1}", [])])
def test_relatives_are_trusted_unless_translators_copy_rare_words(translation, trusted):
    stems, endings = ["holz", "bank", "haus", "wald"], ["end", "isch", "ung"]
    pairs = [([stem, "ja"], [f"{stem}o"]) for stem in stems] * 3
    pairs += [([stem + end], [translation.format(stem, end)]) for stem in stems for end in endings]
    vocabularies = Vocabulary(), Vocabulary()
    sides = [vocabulary.add(side) for vocabulary, side in zip(vocabularies, zip(*pairs))]
    links = Ragged.from_rows([[(0, 0)]] * len(pairs), LINK)
    rarities = learn_rarities(*sides, links, vocabularies, relatives=True)
    assert rarities.trusted == trusted
    assert not StandIns(vocabularies[0], rarities).knows("ja")  # it was never linked


def test_a_guess_neither_adds_nor_drops_a_negative_ending():
    stems = [a + b + "ril" for a in "bdgkmst" for b in "aeiou"]
    forms = {"di": "was {}", "amadi": "was not {}", "iyor": "is {}"}
    pairs = [
        ([stem + end], forms[end].format(stem.upper()).split()) for stem in stems for end in forms
    ]
    pairs += [
        ([f"x{stem}"], ["was", "is", "a", "thing"]) for stem in stems for stem in (stem, stem * 2)
    ]
    pairs += [(["sililamadi"], ["was", "not", "ERASED"]), (["yazildi"], ["was", "WRITTEN"])]
    vocabularies = Vocabulary(), Vocabulary()
    sides = [vocabulary.add(side) for vocabulary, side in zip(vocabularies, zip(*pairs))]
    links = Ragged.from_rows([[(0, len(target) - 1)] for _, target in pairs], LINK)
    rarities = learn_rarities(*sides, links, vocabularies, relatives=True)
    careful, careless = (
        StandIns(vocabularies[0], each) for each in (rarities, Rarities(*rarities[:2]))
    )
    assert [careless("silildi"), careless("yazilamadi")] == [["sililamadi"], ["yazildi"]]
    assert [careful("silildi"), careful("yazilamadi")] == [["silildi"], ["yazilamadi"]]
    assert careful("yaziliyor") == ["yazildi"]
