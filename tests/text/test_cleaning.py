from dsmt.core.ragged import Ragged
from dsmt.text.cleaning import CleaningSettings, usable_pairs
from dsmt.text.vocabulary import Vocabulary


def usable(lengths, target_word):
    sides = [Ragged.from_rows([3] * n for n in side) for side in zip(*lengths)]
    vocabularies = Vocabulary(["word"]), Vocabulary([target_word])
    return usable_pairs(sides, vocabularies, CleaningSettings()).tolist()


def test_an_unspaced_letter_counts_for_less_than_a_word():
    assert usable([(40, 160), (1, 20), (90, 256)], "น้ำ") == [1, 1, 0]


def test_usable_pairs(caplog):
    lengths = [(3, 4), (0, 2), (101, 100), (1, 10), (100, 100), (1, 9), (0, 0)]
    assert usable(lengths, "mot") == [1, 0, 0, 0, 1, 1, 0]
    assert "2 pairs with a blank side (lines 2, 7)" in caplog.text
    assert "1 pair with more than 100 tokens (line 3)" in caplog.text
    assert "ratio above 9 (line 4)" in caplog.text
