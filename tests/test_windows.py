"""Windows' rules for files, code pages and quoting, imitated on Linux."""

import errno
import gc
import logging
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock

import dsmt
from dsmt import DsmtError
from dsmt.core import checkpoint
from dsmt.core.files import write_text
from dsmt.core.progress import log
from dsmt.core.ragged import Array, Ragged
from dsmt.core.store import exclusive
from dsmt.corpora.toy import toy_corpus
from dsmt.pipeline.stages import open_workspace

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds open files in /proc")

PAIRS = [("a b", "x y"), ("a", "x"), ("b c", "y z"), ("дом", "家")]


def files_in_use():
    paths = [line.split(None, 5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()]
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            paths += [] if descriptor.is_dir() else [str(descriptor.readlink())]
    return paths


@pytest.fixture
def windows(tmp_path, monkeypatch):
    """A file that is open or mapped cannot be replaced, moved or deleted, nor can its folder."""

    def guarded(operation):
        def run(*paths, dir_fd=None):
            base = Path.cwd() if dir_fd is None else Path(f"/proc/self/fd/{dir_fd}").readlink()
            used = files_in_use()
            for path in (base / path for path in paths):
                if any(f"{each}/".startswith(f"{path}/") for each in used):
                    raise PermissionError(errno.EACCES, "Access is denied", str(path))
            operation(*(base / path for path in paths))

        return run

    def release_and_delete(lock, *arguments, release=FileLock.release, **options):
        was_locked = lock.is_locked
        release(lock, *arguments, **options)
        if was_locked and not lock.is_locked:  # as filelock does on Windows
            Path(lock.lock_file).unlink(missing_ok=True)

    for name in ("replace", "rename", "unlink", "remove", "rmdir"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    monkeypatch.setattr(FileLock, "release", release_and_delete)
    monkeypatch.chdir(tmp_path)
    gc.disable()  # nothing may count on a lucky collection
    yield
    gc.enable()


def train(pairs=PAIRS):
    return dsmt.train(pairs, output="model", recipe="dense", jobs=1)


def test_training_again_while_earlier_translators_live(windows):
    other = [("a", "new")]
    translators = [train(pairs) for pairs in (PAIRS, PAIRS, other, PAIRS, other)]
    assert [each.translate("a").text for each in translators] == ["x", "x", "new", "x", "new"]
    assert dsmt.load("model").translate("a").text == "new"

    del translators
    gc.collect()
    train(other)
    assert len(list(Path("model").iterdir())) == 2
    assert not Path("model.work").exists()


def test_a_damaged_model_is_mended_by_training_again(windows):
    train()
    gc.collect()
    damaged = next(Path("model").glob("*/*.npy"))
    damaged.write_bytes(bytes(damaged.stat().st_size))
    assert train().translate("a").text == "x"


def test_a_stage_that_is_mapped_is_discarded_and_then_needed_again(windows):
    def one_row(size):
        return Ragged(np.arange(size), np.array([0, size]))

    def run(size):
        with open_workspace(Path("work"), is_temporary=True) as workspace:
            value = workspace.stage("count", Ragged, size, partial(one_row, size))()
            workspace.discard_others()
        return value

    held = run(3).values
    run(4)
    assert run(3).values.tolist() == held.tolist() == [0, 1, 2]


def test_scratch_files_of_an_interrupted_run_are_no_obstacle(windows):
    with open_workspace(Path("work")) as workspace:
        left_open = (workspace.scratch("counts") / "file").open("w")
    with left_open, open_workspace(Path("work")) as workspace:
        assert not any(workspace.scratch("counts").iterdir())


def test_checkpoints_go_on_while_the_one_resumed_from_is_mapped(windows, monkeypatch):
    monkeypatch.setattr(checkpoint, "INTERVAL", 0)
    checkpoint.Checkpoint(Path("saved"), Array).offer(lambda: np.arange(2))
    saves = checkpoint.Checkpoint(Path("saved"), Array)
    resumed = saves.latest()
    saves.offer(lambda: np.arange(3))
    assert (len(resumed), len(saves.latest())) == (2, 3)


def test_a_lock_leaves_nothing_behind(windows):
    with exclusive(Path("new")), exclusive(Path("new")):
        pass
    assert not Path("new").exists()


def test_an_output_that_is_open_elsewhere_loses_nothing(windows):
    Path("out").write_text("old")
    with (
        Path("out").open(),
        pytest.raises(DsmtError, match="open in another program") as raised,
        write_text("out") as file,
    ):
        file.write("new")
    kept = Path(str(raised.value).partition("kept in ")[2].removesuffix("."))
    assert (Path("out").read_text(), kept.read_text()) == ("old", "new")


def test_extract_leaves_only_its_tables(windows):
    Path("links").write_text("0-0 1-1\n")
    dsmt.extract(["a b"], ["x y"], "links", "tables", jobs=1)
    left = {path.name for path in Path().rglob("*")}
    assert left == {"links", "tables", "phrase-table.gz", "reordering-table.gz"}


def test_temporary_models_are_deleted(windows, tmp_path, monkeypatch):
    Path("grid.toml").write_text('[tasks.toy]\ntoy = 20\n[systems.dense]\nrecipe = "dense"\n')
    dsmt.experiment("grid.toml", "results", seeds=[1], jobs=1)
    assert {path.name for path in Path("results").iterdir() if path.is_dir()} == {"runs", "work"}

    demo = import_module("dsmt.api.demo")
    for name in ("_TRAIN", "_DEV", "_TEST"):
        monkeypatch.setattr(demo, name, 5)
    Path("temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    dsmt.demo(jobs=1)
    assert not any(Path("temporary").iterdir())


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["explain", "model", "дом"], "家"),
        (["inspect", "model", "--word", "дом"], "家"),
        (["inspect", "model", "--word", "дом", "--json"], "家"),
        (["data", "list"], "multi30k"),
        (["data", "split", "pairs.tsv", "-o", "дом"], "дом/train.src\n"),
        (["inspect", "дом"], "Error: дом is not a model"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_redirected_output_is_utf8_under_any_code_page(tmp_path, monkeypatch, arguments, expected):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    monkeypatch.setenv("PYTHONIOENCODING", "cp437")
    train()
    Path("pairs.tsv").write_text("".join(f"{s}\t{t}\n" for s, t in toy_corpus(20, 1)), "utf-8")
    run = subprocess.run([sys.executable, "-m", "dsmt", *arguments], capture_output=True)
    assert run.returncode == expected.startswith("Error"), run.stderr
    assert expected in (run.stdout + run.stderr).decode("utf-8")


@pytest.mark.parametrize(
    ("platform", "folder", "expected"),
    [
        ("win32", "data", "data/train.src"),
        ("win32", "Ann's data", '"Ann\'s data/train.src"'),
        ("win32", "R&D", '"R&D/train.src"'),
        ("win32", "a\\b", '"a\\b/train.src"'),
        ("darwin", "my data", "'my data/train.src'"),
    ],
)
def test_the_next_command_is_quoted(tmp_path, monkeypatch, caplog, platform, folder, expected):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("dsmt.core.shell.sys", type("System", (), {"platform": platform}))
    with caplog.at_level(logging.INFO, log.name):
        dsmt.split_corpus(toy_corpus(20, 1), output=folder)
    assert f"Next: dsmt train {expected} " in caplog.text
