"""Stored translations, corrections, and the pairs that were held out for tuning."""

from itertools import product

import pytest

import dsmt
from dsmt import DsmtError
from dsmt.corpora.toy import toy_corpus

PAIRS = [
    *[("Save", "Sichern"), ("Save", "Speichern"), ("Save", "Speichern"), ("OK", "OK")],
    ("Page 7 of 12", "Von 12 Seiten die 7."),
    ("It is 2 inches wide.", "Es ist 5 cm breit."),
    ("It is 5 miles away.", "Es ist 5 Meilen (8 km) entfernt."),
    ("Copy {0} to {1}", "Nach {1} kopiere {0}"),
    ("Open the %s file", "%s-Datei öffnen"),
    ('Read <a href="/a">the news</a> now.', 'Jetzt <a href="/a">Nachrichten</a> lesen!'),
    ("Weighs 2.5 kg, 0.25 kg or 1.5 kg.", "Wiegt 2,5 kg, 0,25 kg oder 1,5 kg."),
    ("long " * 150 + "line", "lange Zeile"),
]
TOY = toy_corpus(300, seed=5)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("memory") / "model"
    dsmt.train(PAIRS, output=folder, jobs=1)
    return folder


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        *PAIRS[2:],
        ("  Sa\u00adve\n", "  Speichern\n"),
        ("Page 2048 of 1", "Von 1 Seiten die 2048."),
        ("Copy /tmp/a to --b", "Nach --b kopiere /tmp/a"),
        ("Open the {kind} file", "{kind}-Datei öffnen"),
        ("Read <b>the news</b> now.", "Jetzt <b>Nachrichten</b> lesen!"),
        ("Weighs 9.75 kg, 3 kg or 1.5 kg.", "Wiegt 9,75 kg, 3 kg oder 1,5 kg."),
        ("<p>Save</p>\tPage 1 of 3", "<p>Speichern</p>\tVon 3 Seiten die 1."),
    ],
)
def test_a_stored_source_comes_back(folder, line, expected):
    translator = dsmt.load(folder)
    best = translator.translate(line)
    assert (best.text, best.from_memory) == (expected, True)
    assert translator.kbest(line, 3)[0].text == expected
    assert not dsmt.load(folder, memory=False).translate(line).from_memory


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("It is 3 inches wide.", "3"),
        ("It is 9 miles away.", "9"),
        ("Copy %s to %d", "%s%d"),
        ("Open the --all file", "--all"),
        ("OK. It is 2 inches wide.", "2"),
    ],
)
def test_an_entry_is_not_bent_into_a_wrong_translation(folder, line, kept):
    translator = dsmt.load(folder)
    best = translator.translate(line)
    assert not best.from_memory
    assert "".join(t.text for t in translator.model.parts.target.literals(best.text)) == kept


def test_a_catalogue_s_line_breaks_are_stored(tmp_path):
    (tmp_path / "de.po").write_text(
        'msgid "cannot\\nopen it\\n"\nmsgstr "es geht nicht\\nauf\\n"\n'
    )
    translator = dsmt.train(tmp_path / "de.po", output=tmp_path / "model", jobs=1)
    best = translator.translate("cannot\nopen it\n")
    assert (best.text, best.from_memory) == ("es geht nicht\nauf\n", True)


def test_a_hit_has_links_and_is_explained(folder):
    assert {(1, 4), (3, 1)} <= set(dsmt.load(folder).translate("Page 3 of 4").links)
    explained = dsmt.explain(folder, "Page 3 of 4")
    assert "came from the memory" in str(explained) and "came from the memory" in explained.html()
    assert "memory" not in str(dsmt.explain(folder, "Page 3"))


def test_a_glossary_overrules_the_memory(folder):
    assert dsmt.translate(folder, ["Save"], glossary={"save": "retten"}) == ["Retten"]
    assert dsmt.load(folder, glossary={"save": "speichern"}).translate("Save").from_memory


def test_the_latest_correction_wins(folder, tmp_path):
    for number, correction in enumerate(["Ablegen", "Sichern", "sichern"]):
        base, folder = folder, tmp_path / str(number)
        translator = dsmt.train([("Save", correction)], base=base, output=folder, jobs=1)
        assert dsmt.translate(translator, ["Save", "OK"]) == [correction, "OK"]
    with pytest.raises(DsmtError, match="new to the model"):
        dsmt.train([("Save", "sichern")], base=folder, output=tmp_path / "again", jobs=1)


def test_held_out_pairs_are_counted_after_tuning(tmp_path):
    rare = map("".join, product("bdfgklm", repeat=3))  # a word that no other pair has
    pairs = [
        (f"{source} {word}a", f"{target} {word}o") for (source, target), word in zip(TOY, rare)
    ]
    options = {"recipe": "dense-plus", "work": tmp_path / "work", "jobs": 1}
    whole = dsmt.train(pairs, output=tmp_path / "whole", **options)
    part = dsmt.train(pairs, output=tmp_path / "part", settings={"every_pair": False}, **options)
    assert (whole.model.record["pairs"], part.model.record["pairs"]) == (300, 270)
    assert whole.model.record["tune"]["dev_score"] < 90  # it has seen neither memory nor tables
    sizes = [each.model.parts.generative.table.sources.size for each in (whole, part)]
    assert sizes[0] > sizes[1] and whole.model.parts.rarities.counts[3:].all()
    for translator, stored in (whole, 300), (part, 270):
        assert sum(translator.translate(source).from_memory for source, _ in pairs) == stored


def test_dense_has_no_memory_and_is_free_with_tokenised_numbers(tmp_path):
    pairs = [("2 inches", "5 cm"), ("2", "5"), ("inches", "cm"), ("3.5 1st", "3,5 1er")]
    found = {
        recipe: dsmt.train(pairs, output=tmp_path / recipe, recipe=recipe, tokenized=True, jobs=1)
        for recipe in ("dense", "default")
    }
    assert not found["dense"].translate("2 inches").from_memory
    assert found["dense"].translate("2 inches 2").text == "5 cm 5"
    assert sorted(found["default"].translate("2 inches 2").tokens) == ["2", "2", "cm"]
    assert found["default"].translate("3.5 1st 50 000").text == "3,5 1er 50 000"


def test_tokenised_numbers_may_be_spelt_out_where_translators_do(tmp_path):
    names = {"２": "two", "３": "three", "５": "five"}
    pairs = [(f"{n} 匹", f"{name} dogs") for n, name in names.items()] * 80 + [
        ("７ 匹", "many dogs")
    ]
    translator = dsmt.train(pairs, output=tmp_path, tokenized=True, jobs=1)
    assert dsmt.translate(translator, ["３ 匹", "７ 匹"], memory=False) == ["three dogs", "７ dogs"]
