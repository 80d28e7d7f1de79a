from pathlib import Path

from dsmt.corpora.toy import toy_corpus
from dsmt.formats.bitext import read_pairs

TOY = Path(__file__).parents[2] / "data" / "toy"


def test_the_committed_sample_is_the_generators():
    parts = [list(read_pairs(TOY / f"{n}.src", TOY / f"{n}.en")) for n in ("train", "dev", "test")]
    assert list(map(len, parts)) == [2000, 200, 200]
    assert [pair for part in parts for pair in part] == toy_corpus(2400, seed=1)


def test_few_sentences_repeat():
    assert len({source for source, _ in toy_corpus(3000, 0)}) > 2950
    assert toy_corpus(5, 0) != toy_corpus(5, 1)


def test_distant_context_decides():
    pairs = [(source, english) for source, english in toy_corpus(3000, 0) if " carta" in source]
    by_sea = ("porto", "isola", "faro", "baia", "laguna")
    assert len(pairs) > 50
    for source, english in pairs:
        assert (" map" if any(place in source for place in by_sea) else " letter") in english
