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


def test_a_rule_of_one_s_own(corpus):
    code = block("learning.md", "@dsmt.update_rule")
    assert len(code.splitlines()) <= 15
    exec(code, {})
    model = dsmt.load("model").model
    first, second = model.record["epochs"]
    assert model.recipe.learn.rule == "away-from-all"
    assert second["train_bleu"] > first["train_bleu"] + 1
    exec(block("translating.md", "dsmt.load"), {})


def test_a_template_of_one_s_own(corpus):
    Path("mine.toml").write_text(block("features.md", "mine = "))
    translator = dsmt.train("train.de", "train.en", output="model", recipe="mine.toml", jobs=1)
    learnt = [each.template for each in dsmt.inspect(translator).strongest if each.group == "mine"]
    assert set(learnt) == {"link: source target source-2.suffix2"}


def test_the_recipe_example(tmp_path):
    (tmp_path / "mine.toml").write_text(block("training.md", "extends"))
    recipe = dsmt.load_recipe(tmp_path / "mine.toml")
    assert (recipe.retune, recipe.learn.epochs, list(recipe.lms)) == (None, 4, ["word", "class"])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
