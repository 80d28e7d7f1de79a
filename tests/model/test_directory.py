import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import dsmt
from dsmt import DsmtError
from dsmt.model import directory
from dsmt.model.directory import claim_destination, load_model, save_model

PAIRS = [("a b", "x y"), ("a", "x"), ("b c", "y z")]


def train(folder, pairs=PAIRS, **options):
    return dsmt.train(pairs, output=folder, recipe="dense", jobs=1, **options)


@pytest.fixture
def model(tmp_path):
    train(tmp_path / "model")
    return tmp_path / "model"


def content(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_a_model_is_json_and_plain_arrays_whatever_was_there_before(model, tmp_path):
    train(tmp_path / "other", PAIRS[:2])
    train(tmp_path / "other")
    ours, theirs = content(model), content(tmp_path / "other")
    assert {name.name for name in ours | theirs if ours[name] != theirs[name]} <= {"model.json"}
    assert {path.suffix for path in content(model)} == {".json", ".npy"}
    record = load_model(model).record
    assert record["seed"] == 1 and record["versions"]["dsmt"] and record["inputs"]["pairs"]


def test_any_file_that_is_cut_altered_or_missing_is_noticed(model):
    for name, data in content(model).items():
        for damaged in (data[:-1], data[:-1] + bytes([data[-1] ^ 1]), None):
            (model / name).unlink() if damaged is None else (model / name).write_bytes(damaged)
            with pytest.raises(DsmtError, match=name.name):
                load_model(model)
        (model / name).write_bytes(data)
    assert str(dsmt.load(model).translate("a")) == "x"


def test_loading_never_writes(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "copy", copy_function=shutil.copy)

    def state():
        return content(copy), {path: path.stat().st_mtime_ns for path in [copy, *copy.rglob("*")]}

    before = state()
    assert str(dsmt.load(copy).translate("a")) == "x"
    assert state() == before


def test_translating_imports_no_training_code(model):
    code = f"import dsmt, sys; print(dsmt.load({str(model)!r}).translate('a'), *sys.modules)"
    text, *modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    training = ("dsmt.pipeline", "dsmt.learn", "dsmt.tune", "dsmt.align.aligner")
    loaded = {name for name in modules if name.startswith(training)}
    assert text == "x"
    assert loaded == {"dsmt.learn", "dsmt.learn.settings", "dsmt.tune", "dsmt.tune.settings"}


@pytest.mark.parametrize(
    ("change", "is_signed", "message"),
    [
        ({"dsmt_format": 99}, False, "Upgrade"),
        ({"record": {}}, False, "altered"),
        ({"arrays": "../elsewhere"}, True, "not a model's"),
        ({"files": None}, True, "cannot be read"),
    ],
)
def test_another_manifest(model, change, is_signed, message):
    manifest = json.loads((model / "model.json").read_bytes()) | change
    if is_signed:
        signed = {k: v for k, v in manifest.items() if k not in ("dsmt_format", "checksum")}
        manifest["checksum"] = directory._checksum_of(signed)
    (model / "model.json").write_text(json.dumps(manifest))
    with pytest.raises(DsmtError, match=message):
        load_model(model)


def test_saving_stopped_at_any_step_leaves_a_whole_model(model, tmp_path, monkeypatch):
    new, replace = train(tmp_path / "new", [("a", "new")]).model, os.replace
    for steps in (0, 1, len(content(model)) - 2):  # the last stops at the manifest
        allowed = iter(range(steps))

        def stopping(*paths, allowed=allowed):
            if next(allowed, None) is None:
                raise KeyboardInterrupt
            replace(*paths)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(os, "replace", stopping)
            save_model(new, model)
        assert "z" in load_model(model).parts.target.vocabulary
    save_model(new, model)
    assert content(model) == content(tmp_path / "new")


def test_two_runs_cannot_share_a_model_folder(model, tmp_path):
    with ThreadPoolExecutor(1) as other_run:
        with claim_destination(model), pytest.raises(DsmtError, match="Another run"):
            other_run.submit(train, model, work=tmp_path / "elsewhere").result()
        other_run.submit(train, model, work=tmp_path / "elsewhere").result()


def test_work_may_be_kept_inside_the_model_folder(tmp_path):
    with pytest.raises(DsmtError, match="--work"):
        train(tmp_path / "m", work=tmp_path / "m")
    for _ in range(2):
        assert str(train(tmp_path / "m", work=tmp_path / "m/work").translate("a")) == "x"
