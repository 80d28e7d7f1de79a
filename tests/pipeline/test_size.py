"""Training fits itself to the corpus and the machine, and leaves only a small model behind."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import dsmt
from dsmt import DsmtError
from dsmt.corpora.toy import toy_corpus
from dsmt.model.recipe import load_recipe, sized
from dsmt.pipeline import room, training
from dsmt.pipeline.room import Size, needs_of

PAIRS, UNSEEN = toy_corpus(300, seed=1), [source for source, _ in toy_corpus(40, seed=2)]
QUICK = {"search.beam": 10, "learn.epochs": 1, "learn.folds": 2, "tune": False, "retune.kbest": 5}


@pytest.fixture
def train(tmp_path):
    def train(settings=(), name="m", pairs=PAIRS, **options):
        settings = QUICK | dict(settings)
        return dsmt.train(pairs, output=tmp_path / name, settings=settings, jobs=1, **options)

    return train


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def test_default_changes_gradually_with_the_corpus():
    default = load_recipe()
    assert sized(default, 100_000) == default
    recipes = [sized(default, words) for words in np.geomspace(1e5, 1e9, 100)]
    for setting in (lambda r: min(r.table.singleton_length, 7), lambda r: r.learn.folds):
        assert set(np.diff(list(map(setting, recipes)))) == {0, -1}
    assert (recipes[0].learn.epochs, recipes[-1].learn.epochs) == (2, 1)


def test_a_setting_that_is_given_does_not_follow_the_corpus(tmp_path):
    (tmp_path / "mine.toml").write_text("learn.epochs = 2\nlms.class = false\n", "utf-8")
    recipe = sized(load_recipe(tmp_path / "mine.toml", ["table.keep=0"]), 1e9)
    assert (recipe.learn.epochs, recipe.table.keep, "class" in recipe.lms) == (2, 0, False)
    assert recipe.learn.folds < 5 and recipe.lms["word"].min_count > 1
    assert sized(load_recipe("default", ["by_size=false"]), 1e9).learn == load_recipe().learn


@pytest.mark.parametrize(
    "curve", ["table.keep=3", "table.keep=[]", "table.keep=[[9, 1], [5, 2]]", "table.kep=[[9, 1]]"]
)
def test_a_bad_curve_is_refused(curve, tmp_path):
    with pytest.raises(DsmtError, match="keep"):
        dsmt.train(PAIRS, output=tmp_path / "m", settings=[f"by_size.{curve}"])


@pytest.mark.parametrize(
    ("links", "length", "count"), [("0-0 1-1 2-2 3-3 4-4", 2, 5), ("1-0 0-1 3-2 2-3 4-4", 5, 2)]
)
def test_reordering_keeps_longer_singletons(links, length, count, train, tmp_path):
    """Two steps of four go backwards, which is 2.5 times a fifth."""
    (tmp_path / "links").write_text(f"{links}\n", "utf-8")
    curve, pairs = {"by_size.table.singleton_length": [[1, 2]]}, [("a b c d e", "v w x y z")]
    curve["by_size.lms.word.min_count"] = [[1, 5]]
    model = train(curve, pairs=pairs, tokenized=True, alignments=tmp_path / "links").model
    assert model.record["by_size"] == {
        "table.singleton_length": length,
        "lms.word.min_count": count,
    }
    assert model.parts.generative.table.longest_source == length


def test_a_curve_trains_the_model_that_its_value_does(train):
    by_curve = train({"by_size.table.keep": [[1, 1]]}, "curve").model
    by_value, plain = train({"table.keep": 1}, "value").model, train().model
    assert by_curve.record["by_size"] == {"table.keep": 1}
    codes = [model.parts.generative.table.codes for model in (by_curve, by_value, plain)]
    assert np.array_equal(codes[0], codes[1]) and len(codes[0]) < len(codes[2])


def test_trimming_changes_no_translation(train, tmp_path):
    settings, work = {"search.table_limit": 2, "every_pair": False}, tmp_path / "work"
    trimmed = train(settings, "trimmed", work=work)
    whole = train(settings | {"trim_table": False}, "whole", work=work)
    sizes = [len(each.model.parts.generative.table.counts) for each in (trimmed, whole)]
    assert sizes[0] < sizes[1]
    ours, theirs = (
        [(best.text, best.score) for best in map(each.translate, UNSEEN)]
        for each in (trimmed, whole)
    )
    assert ours == theirs


def test_small_weights_are_dropped(train):
    every = train({"retune": False}, "every").model.sparse
    kept = train({"retune": False, "least_weight": 0.01}).model.sparse
    assert 0 < len(kept.keys) < len(every.keys)
    assert kept.keys.tolist() == every.keys[np.abs(every.values) >= 0.01].tolist()


def test_tuning_sees_no_held_out_pair_but_the_finished_model_counts_all(train):
    dev = {"dev_source": [s for s, _ in PAIRS[:40]], "dev_references": [[t] for _, t in PAIRS[:40]]}
    # Word classes are induced from every pair, so these models have none.
    plain = {"lms.class": False, "features": False, "features.templates.own": ["word: target"]}
    every = train(plain, "every", **dev).model
    without = train(plain | {"every_pair": False}, **dev).model
    assert every.record["epochs"] == without.record["epochs"]
    assert every.record["retune"] == without.record["retune"]
    untrimmed = {"retune": False, "learn.epochs": 0}
    finished = train(untrimmed, "finished", **dev).model.parts.generative
    direct = train(untrimmed, "direct").model.parts.generative
    assert np.array_equal(finished.table.codes, direct.table.codes)
    assert np.array_equal(finished.lms.cells, direct.lms.cells)


def test_only_a_named_work_folder_stays(train, tmp_path):
    train()
    assert names_in(tmp_path) == {"m"}
    train(work=tmp_path / "m.work")
    assert len(list(tmp_path.glob("m.work/lms-*/value.cells.npy"))) == 4


def test_the_work_folder_outlives_a_failure_and_spares_other_files(train, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(training, "tune_weights", lambda *_: 1 / 0)
        train()
    assert len(list(tmp_path.glob("m.work/lms-*/value.cells.npy"))) == 2  # the folds' have gone
    (tmp_path / "m.work/notes.txt").touch()
    monkeypatch.setattr(training, "learn", None)  # it is finished, so it cannot run again
    train()
    assert names_in(tmp_path / "m.work") == {"notes.txt", "dsmt-work"}


@pytest.mark.parametrize("lacking", ["disk", "memory"])
def test_training_without_room_stops_before_aligning(lacking, train, tmp_path, monkeypatch):
    if lacking == "disk":
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    else:
        (tmp_path / "limit").write_text("1000\n", "utf-8")
        monkeypatch.setattr(room, "_CONTAINER_LIMITS", [tmp_path / "none", tmp_path / "limit"])
    with pytest.raises(DsmtError, match=rf"needs about \d+ MB of {lacking}.* 0 MB is free"):
        train()
    assert not list(tmp_path.glob("m.work/align-*"))
    train({"check_room": False})


@pytest.mark.parametrize(
    ("words", "disk", "model"), [(370_000, 274e6, 59e6), (2_370_000, 1824e6, 304e6)]
)
def test_the_estimates_are_near_what_was_measured(words, disk, model):
    """Peak disk and model size of `default` on Multi30k de-en and on Europarl 100k."""
    needs = needs_of(sized(load_recipe(), words), Size(words))
    assert 0.7 < needs.work / disk < 1.5 and 0.7 < needs.model / model < 1.5
