import csv
import gzip
import io
import json

import pytest

from dsmt.core.errors import DsmtError
from dsmt.formats.bitext import read_pairs
from dsmt.formats.input_settings import InputSettings
from tests.damage import check_damaged_files

PAIRS = [("Go.", "Va !"), ('"The end," he said.', "« Fin », dit-il ; <b> & é"), ('"Hi"', "Salut")]
AB = [("a b", "c d")]


def table(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(name, text, **settings):
        data = text if isinstance(text, bytes) else text.encode()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return list(read_pairs(tmp_path / name, None, InputSettings(**settings)))

    return read


@pytest.mark.parametrize(
    ("name", "text", "settings"),
    [
        ("a.tsv", "\n".join(map("\t".join, PAIRS)), {}),
        ("a.txt", "\ufeff" + "\r\n".join(map("\t".join, PAIRS)), {}),
        ("a.TSV.gz", table([("en", "fr"), *PAIRS], delimiter="\t"), {}),
        ("a", "\n".join(map(" ||| ".join, PAIRS)), {}),
        ("a.csv", table(PAIRS), {}),
        ("a.csv", table([("English", "French"), *PAIRS], delimiter=";"), {}),
        ("a.csv", "sep=;\n" + table(PAIRS, delimiter=";", quoting=csv.QUOTE_ALL), {}),
        ("a.csv", table([["My title", "", ""], [], ["source", "target", ""], *PAIRS]), {}),
        ("a.csv", table([("id", "Target", "Source")] + [(1, t, s) for s, t in PAIRS]), {}),
        ("a.csv", table([("x", "y", "z")] + [(t, 1, s) for s, t in PAIRS]), {"columns": "z,X"}),
        ("a.csv", table([(t, 1, s) for s, t in PAIRS]), {"columns": "3,1"}),
        ("a.csv", table([("en-GB", "fr", "de"), *PAIRS]), {"languages": "en,fr"}),
        ("a.csv", table([("id", "x", "y")] + [(7, s, t) for s, t in PAIRS]), {}),
        ("a.csv", table([(7, s, 0.5, t) for s, t in PAIRS]), {}),
        ("a.csv", table([("en", "fr", "Remarks")] + [(s, t, "ok") for s, t in PAIRS]), {}),
        ("a.dat", table(PAIRS).encode("utf-16"), {"format": "csv", "encoding": "utf-16"}),
        ("a.jsonl", "\n".join(map(json.dumps, PAIRS)), {}),
        ("a.json", "\n".join(json.dumps({"n": 1, "t": {"a": s, "b": t}}) for s, t in PAIRS), {}),
        ("a.jsonl", "\n".join(json.dumps({"b": t, "a": s}) for s, t in PAIRS), {"columns": "a,b"}),
    ],
)
def test_tables(read, name, text, settings):
    assert read(name, text, **settings) == PAIRS


@pytest.mark.parametrize(
    ("name", "text", "settings", "expected"),
    [
        ("a.csv", '"a\nb",c d\n', {}, [("a\nb", "c d")]),
        ("a.tsv", 'a b\t"c\nd"\n', {}, [("a b", "c\nd")]),
        ("a.tsv", "a b\tc d\n\ne\n", {}, [*AB, ("", ""), ("e", "")]),
    ],
)
def test_details(read, name, text, settings, expected):
    assert read(name, text, **settings) == expected


@pytest.mark.parametrize(
    ("name", "text", "settings", "message"),
    [
        ("a.txt", "just text\n", {}, "second file.*--format"),
        ("a.txt", "a ||| b\tc\n", {}, "--format"),
        ("a.txt", "", {}, "no "),
        ("a.csv", "id,target\n1,a\n2,b\n", {}, "--columns"),
        ("a.ods", "PK", {}, "CSV"),
        ("a.tsv", "a\tb\tc\n", {}, "--columns"),
        ("a.tsv", "a\tb\n", {"columns": "1,3"}, "--columns"),
        ("a.tsv", "a\tb\n", {"languages": "en,fr"}, "--columns"),
        ("a.tsv", "a\tb\nc\td\te\n", {}, "line 2: 3 columns"),
        ("a.csv", "a,b\nc, d,e\n", {"columns": "1,2"}, "line 2: 3 columns"),
        ("a.csv", 'a,b\n"c,d\ne,f\n', {}, "line 2: a quoted"),
        ("a.csv", "é,b".encode("latin-1"), {}, "--encoding"),
        ("a.jsonl", '{"a": "x", "b": "\\ud800"}', {}, "line 1"),
        ("a.jsonl", "[" * 50_000, {}, "line 1"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(read, name, text, settings, message):
    with pytest.raises(DsmtError, match=f"{name}.*{message}"):
        read(name, text, **settings)


def test_damaged_files_give_pairs_or_a_message(read):
    samples = {"a.csv": table(PAIRS), "a.tsv": table(PAIRS, delimiter="\t")}
    samples["a.jsonl"] = '{"a":"b","c":"d"}'
    check_damaged_files(read, samples)


def test_two_files(tmp_path):
    source, target = tmp_path / "a", tmp_path / "b"
    source.write_text("a\n\nb\n\n \n")
    target.write_text("c\nd\ne")
    assert list(read_pairs(source, target)) == [("a", "c"), ("", "d"), ("b", "e")]
    target.write_text("c\nd\n")
    with pytest.raises(DsmtError, match=r"a has 5 lines but .*b has 2"):
        list(read_pairs(source, target))


def test_real_files(shared):
    tatoeba = shared / "corpora/tatoeba/en-fr.tsv.gz"
    lines = gzip.decompress(tatoeba.read_bytes()).decode().rstrip("\n").split("\n")
    assert list(read_pairs(tatoeba)) == [tuple(map(str.strip, x.split("\t"))) for x in lines]
