"""How well the pruned search does: its future costs, and its errors on a real model."""

from functools import cache

import numpy as np
import pytest

import dsmt
from dsmt.core.files import read_lines
from dsmt.features.weights import dense_only
from dsmt.search.coverage import is_covered
from dsmt.search.options import FIRST_OPTION
from tests import tiny


@pytest.mark.parametrize("seed", range(4))
def test_the_future_cost_is_that_of_the_best_segmentation_of_what_is_left(seed):
    decoder = tiny.exact_decoder(tiny.tiny_models(seed), distortion_limit=4)
    dense = np.random.default_rng(seed).normal(size=len(decoder.models.layout))
    lattice = decoder.search(tiny.tiny_sentence(seed, 6), dense_only(dense))
    options = lattice.problem.options.records[FIRST_OPTION:][["start", "stop", "estimate"]].tolist()

    @cache
    def best(left):
        fitting = [(set(range(i, j)), score) for i, j, score in options if left and i == min(left)]
        return max((s + best(left - span) for span, s in fitting if span <= left), default=0.0)

    nodes = lattice.nodes.view(np.recarray)
    assert (nodes.mask != 0).sum() > 100
    for node in nodes[::7]:
        left = frozenset(i for i in range(6) if not is_covered.py_func(node, i))
        assert node.future == pytest.approx(best(left), abs=1e-4)


def test_the_default_beam_seldom_misses_what_a_wide_one_finds(shared, tmp_path):
    folder = shared / "reference/decoder"
    translator = dsmt.import_moses(folder / "moses.ini", tmp_path)
    lines = list(read_lines(shared / "corpora/multi30k/tok/test.de.gz"))[:200]
    narrow, default, wide = (
        np.array([each.score for each in translator.translate_all(lines, beam=beam)])
        for beam in (2, None, 5000)
    )
    assert (narrow < wide - 1e-4).mean() > 0.2  # so the model does need searching
    assert (default < wide - 1e-4).mean() <= 0.03
    assert (wide - default).mean() < 0.005
