"""A user's own functions, loaded from a file as the commands load them."""

import subprocess
import sys
from pathlib import Path

import pytest

import dsmt
from dsmt import DsmtError
from dsmt.corpora.toy import toy_corpus

PAIRS = toy_corpus(500, seed=1)
UNSEEN = toy_corpus(510, seed=1)[-1][0]
QUICK = {"search.beam": 10, "tune.iterations": 2, "tune.kbest": 20}
LETTERS = """
import dsmt

@dsmt.phrase_feature
def letters(pair):
    assert set(pair.source) <= set(pair.sentence[pair.start : pair.stop])
    return {factor} * sum(map(len, pair.target))
"""
EXPERIMENT = """
plugins = ["mine.py"]
settings = { tune.iterations = 1, tune.kbest = 10, search.beam = 10 }
tasks.toy.toy = 100
systems.plain.recipe = "dense"
systems.mine = { recipe = "dense", settings = { features.functions = "%s" } }
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(dsmt.__file__).parents[1]))
    Path("mine.py").write_text(LETTERS.format(factor=1))
    return Path("mine.py")


def train(plugin, recipe="dense", name="letters"):
    settings = QUICK | {"features.functions": name}
    options = {"plugins": plugin, "tokenized": True, "work": "work", "jobs": 1}
    return dsmt.train(PAIRS, output="model", recipe=recipe, settings=settings, **options)


def run(*arguments):
    command = [sys.executable, "-m", "dsmt", *arguments]
    return subprocess.run(command, input=UNSEEN, text=True, capture_output=True, encoding="utf-8")


@pytest.mark.parametrize("recipe", ["dense", "hiero"])
def test_a_phrase_feature_is_tuned_and_searched_with(plugin, recipe):
    translator = train(plugin, recipe)
    model = translator.model
    assert model.parts.weights.dense[model.layout["plugin.letters"]] != 0
    for each in translator.kbest(UNSEEN, 10):
        assert each.features["plugin.letters"] == len(each.text.replace(" ", ""))
        assert each.dense @ model.parts.weights.dense == pytest.approx(each.score)
    assert "plugin.letters" in str(dsmt.explain(translator, UNSEEN))


def test_a_model_names_what_it_lacks_and_runs_no_code(plugin):
    expected = train(plugin).translate(UNSEEN).text
    refused = run("translate", "model")
    assert refused.returncode and "Traceback" not in refused.stderr
    assert "'letters' is not defined" in refused.stderr and "--plugin" in refused.stderr
    assert "plugin.letters" in run("inspect", "model").stdout
    assert run("translate", "model", "--plugin", "mine.py").stdout.strip() == expected


def test_an_edited_file_is_trained_with_again(plugin):
    first, same = train(plugin).model, train(plugin).model
    plugin.write_text(LETTERS.format(factor=-3))
    edited = train(plugin).model
    assert first.record["cpu_seconds"] == same.record["cpu_seconds"]
    assert len(list(Path("work").glob("tune-*"))) == 2 * len(list(Path("work").glob("table-*")))
    assert (first.parts.weights.dense != edited.parts.weights.dense).any()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return 1 / 0", r"'faulty' failed at line 4 of mine.py: ZeroDivisionError"),
        ("return float('nan')", "finite numbers"),
        ("return (", "mine.py failed.*SyntaxError"),
    ],
)
def test_a_fault_in_the_user_s_code_is_named(plugin, body, message):
    plugin.write_text(f"import dsmt\n@dsmt.phrase_feature\ndef faulty(pair):\n    {body}\n")
    with pytest.raises(DsmtError, match=message):
        train(plugin, name="faulty")


def test_an_experiment_checks_every_system_before_it_trains_one(plugin):
    Path("grid.toml").write_text(EXPERIMENT % "leters")
    with pytest.raises(DsmtError, match="'leters' is not defined"):
        dsmt.experiment("grid.toml", jobs=1)
    assert not list(Path().rglob("*.json"))


def test_an_experiment_repeats_only_the_runs_whose_code_changed(plugin):
    def runs():
        dsmt.experiment("grid.toml", jobs=1)
        return {(path, path.stat().st_mtime_ns) for path in Path().rglob("runs/*.json")}

    Path("grid.toml").write_text(EXPERIMENT % "letters")
    first = runs()
    assert len(first) == 2 and runs() == first
    plugin.write_text(LETTERS.format(factor=2))
    assert len(runs() - first) == 1
