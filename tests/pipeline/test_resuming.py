"""Training that stops, resumes and changes course. experiments/resume.py is the long version."""

import errno
import os
import signal
from pathlib import Path

import pytest

import dsmt
from dsmt import DsmtError
from dsmt.core import sources
from dsmt.corpora.toy import toy_corpus
from dsmt.pipeline import stages

resume = pytest.importorskip("experiments.resume")  # which needs POSIX
identity, Trials = resume.identity, resume.Trials

PAIRS = toy_corpus(120, seed=1)
QUICK = {
    "search.beam": 10,
    "learn.epochs": 1,
    "learn.folds": 2,
    **{f"{step}.kbest": 5 for step in ("tune", "retune")},
}


class Runs:
    """Trains in one place, and notes the kind of each stage that is written."""

    def __init__(self, folder, monkeypatch):
        self.model, self.work, self.written, self.room = folder / "m", folder / "m.work", [], None
        save = stages.save

        def noting(value, partial, name):
            save(value, partial, name)
            if name != "value":
                return
            if len(self.written) == self.room:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            self.written.append(partial.name.partition("-")[0])

        monkeypatch.setattr(stages, "save", noting)

    def train(self, pairs=PAIRS, room=None, settings=(), **options):
        self.written, self.room = [], room
        dsmt.train(pairs, output=self.model, settings=QUICK | dict(settings), jobs=1, **options)
        return identity(self.model)


@pytest.fixture
def runs(tmp_path, monkeypatch):
    return Runs(tmp_path, monkeypatch)


def test_a_run_that_fills_the_disk_again_and_again_ends_with_the_same_model(runs):
    expected, undisturbed = runs.train(), runs.written
    earlier, written = runs.train([("old", "earlier")]), []
    for _ in undisturbed:
        try:
            resumed = runs.train(room=3)
            break
        except DsmtError as error:
            assert "No space left" in str(error)
            assert identity(runs.model) == earlier
            assert dsmt.load(runs.model).translate("old").text == "earlier"
        finally:
            written += runs.written
    assert (resumed, written) == (expected, undisturbed)


def test_only_what_depends_on_a_change_is_redone(runs):
    def redone(*arguments, **options):
        runs.train(*arguments, **options, work=runs.work)
        return set(runs.written)

    everything = redone()
    costs = dsmt.load(runs.model).model.record["cpu_seconds"]
    assert redone() == set()
    assert dsmt.load(runs.model).model.record["cpu_seconds"] == costs
    assert costs.keys() == everything and costs["learn"] > 0
    assert redone(settings={"retune.kbest": 6}) == {"retune"}
    assert redone(settings={"lms.word.order": 3}) == {"lms", "tune", "learn", "retune"}
    assert redone(settings={"table.max_length": 3}) == {"table", "tune", "learn", "retune"}
    assert redone([(PAIRS[0][0], "Another translation."), *PAIRS[1:]]) == everything


@pytest.mark.parametrize(
    ("edited", "stages"),
    [
        ("learn/rules.py", {"learn", "retune"}),
        ("btu/extraction.py", {"table", "lms", "tune", "learn", "retune"}),
        ("report/pages.py", set()),
    ],
)
def test_what_depends_on_edited_code_is_redone(runs, monkeypatch, edited, stages):
    runs.train(work=runs.work)
    digest = sources._file_digest
    monkeypatch.setattr(
        sources, "_file_digest", lambda path: digest(path) + "x" * path.match(edited)
    )
    runs.train(work=runs.work)
    assert set(runs.written) - {"memory"} == stages


def test_stages_that_someone_has_damaged_are_redone(runs):
    expected = runs.train(PAIRS[:9], work=runs.work)
    next(runs.work.glob("align-*/*.npy")).unlink()
    next(runs.work.glob("lms-*/*cells.npy")).write_bytes(b"")
    assert runs.train(PAIRS[:9], work=runs.work) == expected
    assert "lms" in runs.written


def test_a_process_that_is_killed(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    (tmp_path / "a.tsv").write_text("".join(f"{s}\t{t}\n" for s, t in PAIRS[:20]), "utf-8")
    trials = Trials([str(tmp_path / "a.tsv"), "--recipe", "dense"], tmp_path)
    assert "same model" in trials.signal(signal.SIGKILL, 0.6)
