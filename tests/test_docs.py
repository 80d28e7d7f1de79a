"""The docs' examples of extending dsmt run as they are written, and their links lead somewhere."""

import re
from pathlib import Path

import pytest

import dsmt
from dsmt.corpora.toy import toy_corpus

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def block(page, containing):
    blocks = re.findall(r"```\w*\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)
    return next(each for each in blocks if containing in each)


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, lines in zip(("train.de", "train.en"), zip(*toy_corpus(250, seed=1))):
        Path(name).write_text("\n".join(lines), "utf-8")


def extended(decorator):
    """The model that an example of docs/extending.md trains."""
    code = block("extending.md", f"@dsmt.{decorator}")
    assert len(code.splitlines()) <= 15
    exec(code, {})
    return dsmt.load("model")


@pytest.mark.parametrize(
    ("decorator", "setting", "name"),
    [
        ("update_rule", "rule", "away-from-all"),
        ("target", "target", "cautious"),
        ("gain", "gain", "word-overlap"),
    ],
)
def test_a_learner_of_one_s_own(corpus, decorator, setting, name):
    model = extended(decorator).model
    first, second = model.record["epochs"]
    assert getattr(model.recipe.learn, setting).replace("_", "-") == name
    assert second["train_bleu"] > first["train_bleu"] + 0.5
    exec(block("translating.md", "dsmt.load"), {})


def test_a_view_of_one_s_own(corpus):
    strongest = dsmt.inspect(extended("view")).to_json()["strongest"]
    shapes = [v for each in strongest if each["group"] == "shapes" for v in each["values"]]
    assert len(set(shapes)) > 3 and set("".join(shapes)) == {"c", "v"}


def test_a_phrase_feature_of_one_s_own(corpus):
    for name, added in ("train.de", "zwei "), ("train.en", "two "):
        lines = Path(name).read_text("utf-8").splitlines()
        lines[::3] = [added + line for line in lines[::3]]
        Path(name).write_text("\n".join(lines), "utf-8")
    translator = extended("phrase_feature")
    assert translator.translate("vier").features["plugin.numbers_agree"] == -1
    assert translator.translate("zwei").features["plugin.numbers_agree"] == 0


def test_a_scorer_of_one_s_own(corpus):
    assert "scorer.repeats" in str(dsmt.inspect(extended("scorer")))


def test_a_template_of_one_s_own(corpus):
    Path("mine.toml").write_text(block("features.md", "mine = "))
    translator = dsmt.train("train.de", "train.en", output="model", recipe="mine.toml", jobs=1)
    learnt = [each.template for each in dsmt.inspect(translator).strongest if each.group == "mine"]
    assert set(learnt) == {"link: source target source-2.suffix2"}


def test_a_parser_and_a_scorer_of_trees_of_one_s_own(corpus):
    names = {"brief": {"tune": False, "retune": False, "learn": {"epochs": 1, "folds": 2}}}
    exec(block("syntax.md", "def chain").replace('"syntax"', '"syntax", settings=brief'), names)
    assert "own.tag=X" in " ".join(
        each.label for each in dsmt.inspect(names["translator"]).strongest
    )
    exec(block("syntax.md", "def has_a_verb").replace("spacy:en_core_web_sm", "toy"), {})
    assert "scorer.has_a_verb" in str(dsmt.inspect("model"))


def test_the_recipe_example(tmp_path):
    (tmp_path / "mine.toml").write_text(block("training.md", "extends"))
    recipe = dsmt.load_recipe(tmp_path / "mine.toml")
    assert (recipe.retune, recipe.learn.epochs, list(recipe.lms)) == (
        None,
        4,
        ["word", "class", "ending"],
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
