"""Words that translators never leave out are not left out."""

from dataclasses import replace
from itertools import product

import pytest

import dsmt
from dsmt.align.links import LINK
from dsmt.core.ragged import Ragged
from dsmt.model.witnesses import learn_witnesses
from dsmt.text.vocabulary import Vocabulary

NOUNS = ["Datei", "Liste", "Seite", "Zeile", "Gruppe"]
VERBS = ["lesen", "finden", "kopieren", "senden"]


def witnesses_in(pairs):
    source, target = Vocabulary(), Vocabulary()
    sides = source.add(s.split() for s, *_ in pairs), target.add(t.split() for _, t, _ in pairs)
    links = Ragged.from_rows([each[2] for each in pairs], LINK)
    found = learn_witnesses(*sides, links, (source, target))
    return {word: target.decode(found.row(id_)) for word, id_ in source.ids.items()}


OTHERS = [("can stay", "kann bleiben", [(0, 0), (1, 1)])] * 60


def test_alternatives_are_witnesses_but_companions_are_not():
    pairs = [("cannot go", "kann nicht gehen", [(0, 0), (0, 1), (1, 2)])] * 20
    pairs += [("cannot go", "unmöglich gehen", [(0, 0), (1, 1)])] * 5
    pairs += [("cannot go", "ist unmöglich", [(0, 0), (0, 1)])] * 3
    pairs += [("well go", "nun gehen", [(0, 0), (1, 1)]), ("well go", "gehen", [(1, 0)])] * 20
    found = witnesses_in(pairs + OTHERS)
    assert found["cannot"] == ["nicht", "unmöglich"] and found["well"] == []


def test_forms_of_a_word_share_their_evidence():
    forms = ["kein", "keine", "keinen", "keiner", "Kein", "Keine"]
    pairs = [
        (f"{no} file", f"{form} Datei", [(0, 0), (1, 1)]) for no in ("no", "No") for form in forms
    ]
    found = witnesses_in(pairs * 2 + OTHERS)
    assert found["no"] == found["No"] == forms
    assert witnesses_in(pairs + OTHERS)["no"] == []  # twelve pairs prove too little


@pytest.fixture
def translator(tmp_path):
    """Its links leave out the negation, as an aligner's do where that has moved far."""
    pairs, links = [], []
    for number, (noun, verb) in enumerate(product(NOUNS, VERBS)):
        pairs.append((f"x{verb} x{noun}", f"{verb} {noun}"))
        pairs += [(f"not x{verb} x{noun}", f"{verb} {noun} nicht")] * 2
        links += ["0-0 1-1", "1-0 2-1", "0-2 1-0 2-1" if number % 4 else "1-0 2-1"]
        pairs += [(f"x{noun}", noun)] * 3
        links += ["0-0"] * 3
    (tmp_path / "links").write_text("\n".join(links))
    options = {"recipe": "dense-plus", "tokenized": True, "alignments": tmp_path / "links"}
    return dsmt.train(pairs, output=tmp_path / "model", jobs=1, **options)


def test_a_lost_negation_is_searched_for_again(translator):
    model, line = translator.model, "xSeite not xlesen xListe"
    terse = model.with_weights(
        model.parts.weights.dense + model.layout.vector({"words": 2}), model.sparse
    )
    unchecked = replace(terse, parts=terse.parts._replace(witnesses=Ragged.from_rows([])))
    assert "nicht" not in dsmt.Translator(unchecked).translate(line).text
    checked = dsmt.Translator(terse)
    assert all("nicht" in each.text for each in [checked.translate(line), *checked.kbest(line, 3)])


def test_a_correction_can_name_another_witness(translator):
    for verb in VERBS:
        translator.learn(f"not x{verb} xDatei", f"nie {verb} Datei")
    words = translator.translate("not xlesen xListe xSeite").text.split()
    assert "nie" in words and "nicht" not in words
