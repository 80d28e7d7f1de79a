import numpy as np
import pytest

from dsmt.align.links import LINK
from dsmt.core.ragged import Ragged
from dsmt.features.templates import parse_template
from dsmt.learn.transduction import NO_WORD, Transducer, TransducerSettings, read_events

TEMPLATES = [parse_template(f"link: source {atom}") for atom in ("", "source-1", "source+1")]
VIEWS = {"word": np.arange(100)}


def events(seed, conjoined=False):
    """Word 3 becomes 50 or 51, by its left neighbour or by whether its two neighbours agree."""
    random = np.random.default_rng(seed)
    left, right = random.integers(4, 6, 600), random.integers(4, 6 if conjoined else 40, 600)
    answers = 50 + (left == right if conjoined else left == 4)
    source = Ragged.from_rows(np.column_stack([left, np.full(600, 3), right]).tolist())
    links = Ragged.from_rows([[(1, 0)]] * 600, LINK)
    return read_events(
        (source, Ragged.from_rows(answers[:, None].tolist()), links), TEMPLATES, VIEWS
    )


def test_events_are_the_links_that_stand_alone():
    source, target = Ragged.from_rows([[3, 4, 5], [3]]), Ragged.from_rows([[7, 8, 9], [6]])
    links = Ragged.from_rows([[(0, 2), (1, 0), (1, 1)], [(0, 0)]], LINK)
    found = read_events((source, target, links), TEMPLATES, VIEWS)
    assert (found.words.tolist(), found.translations.tolist()) == ([3, 3], [9, 6])
    assert (found.keys[0] == found.keys[1]).tolist() == [True, True, False]
    model = Transducer(found, TransducerSettings())
    assert model.predict(found._replace(words=np.array([2, 99]))).tolist() == [NO_WORD] * 2


def test_l1_is_as_right_as_l2_with_only_the_features_that_matter():
    l1, l2 = (Transducer(events(0), TransducerSettings(penalty=each)) for each in ("l1", "l2"))
    assert l1.accuracy(events(1)) == l2.accuracy(events(1)) == 1
    assert l1.size <= 2 * 3
    assert l2.size == 2 * (1 + 2 + 36)


@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_trees_learn_a_conjunction_that_no_linear_model_can(penalty):
    linear, trees = (
        Transducer(events(0, True), TransducerSettings(learner=learner, penalty=penalty))
        for learner in ("linear", "trees")
    )
    assert linear.accuracy(events(1, True)) < 0.8
    assert trees.accuracy(events(1, True)) == 1
