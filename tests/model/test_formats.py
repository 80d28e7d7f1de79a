"""Models saved by earlier releases still open, whole. Add a sample for each released format.

Each archive holds a tiny model of the toy corpus, with a reranker, and its translations.
"""

import json
import shutil
from pathlib import Path

import pytest

import dsmt
from dsmt.corpora.toy import toy_corpus


@pytest.mark.parametrize("version", [1])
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
