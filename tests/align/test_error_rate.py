import pytest
from nltk.translate.metrics import alignment_error_rate

from dsmt.align.error_rate import score_alignment
from dsmt.align.links import LINK
from dsmt.core.ragged import Ragged


def test_matches_nltk():
    links, sure, possible = [(0, 0), (1, 2), (2, 2), (3, 1)], [(0, 0), (1, 1)], [(1, 2), (2, 2)]
    score = score_alignment(*(Ragged.from_rows([row], LINK) for row in (links, sure, possible)))
    expected = alignment_error_rate(set(sure), set(links), set(sure + possible))
    assert score == pytest.approx((100 * expected, 75, 50))


def test_a_link_counts_only_in_its_own_pair():
    links, gold = Ragged.from_rows([[(0, 0)], []], LINK), Ragged.from_rows([[], [(0, 0)]], LINK)
    assert score_alignment(links, gold, gold).error_rate == 100
