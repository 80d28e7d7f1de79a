"""Models saved by earlier releases still open, whole. Add a sample for each released format.

Each archive holds a tiny model of the toy corpus, with a reranker, and its translations. That of
format 2 also has a memory, a confidence, and corrections both in a snapshot and after it.
"""

import json
import shutil
from pathlib import Path

import pytest

import dsmt
from dsmt.corpora.toy import toy_corpus


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_model_translates_as_it_did(version, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(f"format-{version}.zip"), tmp_path)
    expected = json.loads((tmp_path / "translations.json").read_bytes())
    translator = dsmt.load(tmp_path / "model")
    found = [translator.translate(source) for source, *_ in expected]
    assert [each.text for each in found] == [text for _, text, _ in expected]
    assert [each.score for each in found] == pytest.approx([score for *_, score in expected])
    assert dsmt.inspect(translator).strongest
    further = dsmt.train(toy_corpus(5, seed=9), base=tmp_path / "model", output=tmp_path / "new")
    assert further.model.record["pairs"] > translator.model.record["pairs"]


def test_a_model_of_format_2_keeps_its_corrections_and_confidence(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-2.zip"), tmp_path)
    lines, confidences = (
        json.loads((tmp_path / f"{name}.json").read_bytes())
        for name in ("translations", "confidences")
    )
    translator = dsmt.load(tmp_path / "model")
    found = [translator.translate(source).confidence for source, *_ in lines]
    assert found == pytest.approx(confidences, rel=1e-4)
    assert [each.target for each in translator.corrections][-1:] == ["The emu sleeps."]
    translator.withdraw(3)
    assert translator.translate("Lo zorbo vide lo quaxo.").text == "The wombat sees the quaxo."


def test_a_model_of_format_1_learns_completes_and_aligns(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    folder = tmp_path / "model"
    stored = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    dsmt.load(folder).learn("Lo zorbo dormi.", "The wombat sleeps.")
    translator = dsmt.load(folder)
    assert translator.translate("Lo zorbo dormi.").text == "The wombat sleeps."
    assert "wombat" in translator.translate("Nora vide lo zorbo.").text
    assert translator.complete("Nora vide lo zorbo.", "Nora sees the w").rest == "ombat."
    assert 0 < translator.translate("Nora vide lo cano.").confidence < 1
    assert all(path.read_bytes() == data for path, data in stored.items())
