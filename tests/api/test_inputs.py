"""Awkward input, followed through train, save, load, translate and export."""

import bz2
import csv
import gzip
import json
import logging
import lzma
import os
import re
import threading
import unicodedata
from itertools import count
from xml.sax.saxutils import escape

import numpy as np
import pytest

import dsmt
from dsmt import DsmtError
from dsmt.core.ragged import Ragged
from dsmt.corpora.toy import toy_corpus
from dsmt.pipeline.corpus import TrainingText, assign_folds, encode_corpus, split_corpus
from dsmt.text.cleaning import CleaningSettings

PLAIN = [
    ("Der Hund schläft.", "The dog sleeps."),
    ("Die Katze schläft.", "The cat sleeps."),
    ("Der Hund sieht die Katze.", "The dog sees the cat."),
    ("Die Katze sieht das Café.", "The cat sees the café."),
    ("Der Hund ist lang.", "The dog is long."),
    ("DNA ist lang.", "DNA is long."),
    ('"Das Ende", sagte er.', '"The end," he said.'),
    ("Das Ende ist lang.", "The end is long."),
]
AWKWARD = [
    *("home | contact", "a ||| b", "see [note]", "[X,1]", "the <s> tag", "</s>", "<unk>"),
    *("R&amp;D", "l'homme", "don’t", "3,5 km", "https://example.org/a?b=1&c=2"),
    *("नमस्ते दुनिया", "مرحبا، يا عالم", "می\u200cخواهم", "hi 👨\u200d👩\u200d👧"),
    *("<script>alert(1)</script>", "=SUM(A1)"),
]
PAIRS = PLAIN + [(text, text) for text in AWKWARD]
SOURCES, TARGETS = map(list, zip(*PAIRS))
TOY = toy_corpus(150, seed=3)
UNTUNED = {"recipe": "dense", "settings": {"tune": False}}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs") / "model"
    dsmt.train(PAIRS, output=folder, jobs=1, **UNTUNED)
    return folder


@pytest.fixture
def train(tmp_path):
    folders = (tmp_path / f"model{number}" for number in count())

    def train(*text, **options):
        folder = next(folders)
        dsmt.train(*text, output=folder, jobs=1, **UNTUNED | options)
        return folder

    return train


@pytest.fixture
def write(tmp_path):
    def write(name, data):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return tmp_path / name

    return write


def text_of(lines, end="\n"):
    return "".join(line + end for line in lines)


def files_of(model):
    """The checksum of each file of a model."""
    return json.loads((model / "model.json").read_bytes())["files"]


def translate(model, text, **options):
    return dsmt.translate(model, text, jobs=1, **options)


def test_nothing_is_special(model):
    assert translate(model, SOURCES) == TARGETS


def test_text_that_was_never_seen_is_copied_whole(train):
    assert translate(train(PLAIN), AWKWARD) == AWKWARD


def test_export_escapes_reversibly(model, tmp_path):
    dsmt.export_moses(model, tmp_path / "moses", jobs=1)
    table = gzip.decompress((tmp_path / "moses/phrase-table.gz").read_bytes()).decode()
    assert "&#124; contact ||| &#124; contact" in table and not set(table) & set("<>[]")
    back = dsmt.import_moses(tmp_path / "moses/moses.ini", tmp_path / "back", jobs=1)
    output = dsmt.detokenize(model, translate(back, dsmt.tokenize(model, SOURCES)))
    # Without the source line, its case and spacing cannot be copied.
    assert output[: len(PLAIN)] == TARGETS[: len(PLAIN)]
    assert [o.replace(" ", "").lower() for o in output] == [
        target.replace(" ", "").lower() for target in TARGETS
    ]


@pytest.mark.parametrize("word", ["|", "|||", "[note]", "<s>", "<unk>"])
def test_tokenised_words_are_text_that_export_refuses_by_name(train, tmp_path, word):
    model = train([(f"a {word}", f"x {word}"), ("a", "x")], tokenized=True)
    assert translate(model, [f"a {word}"]) == [f"x {word}"]
    with pytest.raises(DsmtError, match=re.escape(repr(word))):
        dsmt.export_moses(model, tmp_path / "moses", jobs=1)
    assert {path.name for path in tmp_path.iterdir()} == {"model0"}


def plainly(change):
    return "é a.txt", lambda lines: change(text_of(lines)).encode(), "utf-8"


SPELLINGS = {
    "CRLF": plainly(lambda text: text.replace("\n", "\r\n")),
    "BOM": plainly(lambda text: "\ufeff" + text),
    "no final newline": plainly(str.rstrip),
    "trailing spaces": plainly(lambda text: text.replace("\n", " \t\n")),
    **{
        f"U+{ord(space):04X}": plainly(lambda text, space=space: text.replace(" ", space))
        for space in "\t\r\u2028\x85\f"
    },
    **{
        suffix: (suffix, lambda lines, codec=codec: codec.compress(text_of(lines).encode()), "utf8")
        for suffix, codec in {".gz": gzip, ".bz2": bz2, ".xz": lzma}.items()
    },
    "UTF-16": (".txt", lambda lines: text_of(lines, "\r\n").encode("utf-16"), "utf-8"),
}


def every_command(folder, source, target, links, encoding):
    """What each command that reads text makes of these files."""
    folder.mkdir()
    reading, options = {"encoding": encoding}, {"encoding": encoding, "jobs": 1}
    dsmt.train(source, target, output=folder / "model", **options, **UNTUNED)
    dsmt.build_lm(target, folder / "lm", order=2, **reading)
    dsmt.extract(source, target, links, folder / "tables", **options)
    dsmt.split_corpus(source, target, output=folder / "split", dev=2, test=2, **reading)
    return [
        files_of(folder / "model"),
        dsmt.translate(folder / "model", SOURCES, jobs=1),
        dsmt.tokenize(folder / "model", source, **reading),
        dsmt.align_words(source, target, **options),
        dsmt.score(source, [target], **reading).to_json(),
        (folder / "lm").read_bytes(),
        gzip.decompress((folder / "tables/phrase-table.gz").read_bytes()),
        (folder / "split/dev.src").read_text("utf-8").split(),
    ]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    texts = {"source": SOURCES[:8], "target": TARGETS[:8], "links": ["0-0 1-1"] * 8}
    for name, lines in texts.items():
        (folder / name).write_bytes(text_of(lines).encode())
    return texts, every_command(folder / "out", *(folder / name for name in texts), "utf-8")


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_of_a_file_gives_the_clean_result(clean, write, tmp_path, spelling):
    (texts, expected), (suffix, spell, encoding) = clean, SPELLINGS[spelling]
    files = [write(name + suffix, spell(lines)) for name, lines in texts.items()]
    assert every_command(tmp_path / "out", *files, encoding) == expected


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_of_a_file_gives_the_same_words(model, write, spelling):
    suffix, spell, encoding = SPELLINGS[spelling]
    found = translate(model, write("text" + suffix, spell(SOURCES[:6])), encoding=encoding)
    if spelling in ("U+0009", "U+000C"):  # each cell or page is a text of its own
        found, expected = [[line.lower() for line in lines] for lines in (found, TARGETS[:6])]
    else:
        expected = TARGETS[:6]
    assert [line.split() for line in found] == [line.split() for line in expected]
    gaps = [re.findall(r"\s+", line.strip())[0] for line in found]
    assert set(gaps) == {chr(int(spelling[2:], 16)) if spelling.startswith("U+") else " "}


@pytest.mark.parametrize("space", "\u00a0\u202f")
def test_no_break_spaces_part_words_and_are_learnt(model, train, space):
    sides = [[line.replace(" ", space) for line in side] for side in (SOURCES, TARGETS)]
    assert [line.split() for line in translate(model, sides[0][:8])] == [
        line.split() for line in TARGETS[:8]
    ]
    other = train(SOURCES, sides[1])
    changed = [name for name, file in files_of(other).items() if file != files_of(model)[name]]
    assert changed == ["target.json"]
    assert translate(other, SOURCES[:1]) == sides[1][:1]


def test_accents_are_composed(model, train):
    sides = [[unicodedata.normalize("NFD", line) for line in side] for side in (SOURCES, TARGETS)]
    assert sides[0] != SOURCES and translate(model, sides[0]) == TARGETS
    assert files_of(train(*sides)) == files_of(model)


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_pipes(model, train, tmp_path):
    pipes = tmp_path / "source", tmp_path / "target"
    for pipe, lines in zip(pipes, (SOURCES, TARGETS)):
        os.mkfifo(pipe)
        threading.Thread(target=pipe.write_bytes, args=[text_of(lines).encode()]).start()
    assert files_of(train(*pipes)) == files_of(model)


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16-le"])
def test_other_encodings_must_be_named(model, train, write, tmp_path, encoding):
    text, links = write("old.txt", "Café\n".encode(encoding)), write("links", "0-0\n")
    for command in (
        lambda: train(text, text),
        lambda: train(PAIRS, dev_source=text, dev_references=[text]),
        lambda: train(PAIRS, monolingual=text),
        lambda: translate(model, text),
        lambda: dsmt.score(text, [text]),
        lambda: dsmt.align_words(text, text),
        lambda: dsmt.build_lm(text, tmp_path / "lm"),
        lambda: dsmt.extract(text, text, links, tmp_path / "tables"),
    ):
        with pytest.raises(DsmtError, match=r"old\.txt.*--encoding"):
            command()
    assert translate(model, text, encoding=encoding) == ["Café"]
    assert sorted(tmp_path.iterdir()) == [links, text]


def test_sides_of_unequal_length(model, train, write, tmp_path):
    source, short = write("long", text_of(SOURCES)), write("short", text_of(TARGETS[:5]))
    for command in (
        lambda: train(source, short),
        lambda: train(PAIRS, dev_source=source, dev_references=[short]),
        lambda: dsmt.score(source, [short]),
        lambda: dsmt.align_words(source, short),
        lambda: dsmt.extract(source, short, short, tmp_path / "tables"),
    ):
        with pytest.raises(DsmtError, match=rf"long has {len(PAIRS)}.*short has 5"):
            command()
    trailed = write("trailed", text_of([*TARGETS, "", " "]))
    assert files_of(train(source, trailed)) == files_of(model)


def test_unfit_pairs_are_skipped_and_links_stay_in_step(train, write, caplog):
    unfit = [("", "x"), ("a " * 300, "x " * 300), ("a", "x " * 20)]
    pairs = [("c", "z"), *unfit, ("a b", "y x")]
    links = write("links", "0-0\n\n299-299\n0-19\n0-1 1-0\n")
    model = train(pairs, alignments=links, tokenized=True)
    assert translate(model, ["a", "b", "c"]) == ["x", "y", "z"]
    for summary in ("blank side (line 2)", "100 tokens (line 3)", "ratio above 9 (line 4)"):
        assert summary in caplog.text
    assert dsmt.align_words(pairs, jobs=1)[:4] == [[(0, 0)], [], [], []]


def test_a_link_past_the_end(train, write, tmp_path):
    sides, links = (["a", "a b"], ["x", "x y"]), write("bad.links", "0-0\n0-0 1-2\n")
    with pytest.raises(DsmtError, match=r"bad\.links, line 2"):
        train(*sides, alignments=links, tokenized=True)
    with pytest.raises(DsmtError, match=r"bad\.links, line 2"):
        dsmt.extract(*sides, links, tmp_path / "tables")


def test_the_links_of_align_are_those_of_train(model, train, tmp_path):
    links, tokens = tmp_path / "links", tmp_path / "tokens"
    dsmt.align_words(PAIRS, output=links, tokens=tokens, jobs=1)
    assert tokens.read_text("utf-8").startswith("Der Hund schläft .\tthe dog sleeps .\n")
    assert files_of(train(PAIRS, alignments=links)) == files_of(model)


def test_one_line_out_for_each_line_in(model, write):
    lines = ["", "Der Hund\rschläft.", " \t", "Der\u2028Hund\x85schläft.", ""]
    expected = ["", "The dog\rsleeps.", " \t", "The\u2028dog\x85sleeps.", ""]
    assert translate(model, write("text", text_of(lines))) == expected
    assert {line[0] for line in translate(model, lines, kbest=2)} == set("01234")


def test_long_lines(model, write):
    (output,) = translate(model, ["Der Hund sieht die Katze. " * 400], beam=10)
    assert output.count("dog") == output.count("cat") == 400
    scores = dsmt.score([output], [[output]])
    assert (round(scores.bleu.score), scores.ter) == (100, None)
    with pytest.raises(DsmtError, match="text, line 2: longer than 100,000"):
        translate(model, write("text", "a\n" + "a " * 50_001))


@pytest.mark.parametrize(
    ("unknown", "expected"),
    [("copy", "The ZorBlat sleeps."), ("mark", "The [[ZorBlat]] sleeps."), ("drop", "The sleeps.")],
)
def test_unknown_words(model, unknown, expected):
    assert translate(model, ["Der ZorBlat schläft."], unknown=unknown) == [expected]


def test_unspaced_text(train, caplog):
    people = {"我": "I", "你": "You", "他们": "They"}
    drinks = {"茶": "tea", "水": "water", "酒": "wine"}
    pairs = [(f"{a}喜欢{b}。", f"{people[a]} like {drinks[b]}.") for a in people for b in drinks]
    (chinese, english), *seen = pairs
    assert translate(train(seen), [chinese]) == [english]
    dsmt.score([chinese], [[chinese]])
    assert "by characters" in caplog.text and "only chrF" in caplog.text
    assert translate(train([pair[::-1] for pair in seen]), [english]) == [chinese]


@pytest.mark.parametrize("pairs", [PLAIN, PLAIN[:1], PLAIN[:1] * 200], ids=len)
def test_too_little_text_for_folds_and_tuning(train, caplog, pairs):
    model = train(pairs, recipe="default", settings={})
    assert translate(model, SOURCES[:1]) == TARGETS[:1]
    assert "too few for folds and tuning" in caplog.text


def split_of(text, seed=1):
    corpus = encode_corpus(text, CleaningSettings())
    split = split_corpus(text, corpus, 1000, seed)
    return split.dev_sources, [text.pairs[row][0] for row in split.training]


def test_a_dev_set_is_held_out_by_the_seed():
    text = TrainingText(TOY * 2)
    dev, training = split_of(text)
    assert len(set(dev)) == len(dev) == len(dict(TOY)) // 10
    assert set(training) == dict(TOY).keys() - set(dev)
    assert dev == split_of(text)[0] != split_of(text, seed=2)[0]


def test_a_dev_set_leaves_the_training_text(caplog):
    caplog.set_level(logging.INFO, "dsmt")
    _, training = split_of(TrainingText(PLAIN * 3, False, [f" {SOURCES[0]}"], [["Other."]]))
    assert training == SOURCES[1:8] * 3
    assert "3 pairs share their source" in caplog.text


def test_pairs_with_one_source_share_a_fold():
    folds = assign_folds(Ragged.from_rows([[3, word] for word in range(50)] * 3), 5, seed=1)
    assert (folds.reshape(3, 50) == folds[:50]).all()
    assert np.bincount(folds).tolist() == [30] * 5


def test_dev_files_the_wrong_way_round(train):
    with pytest.raises(DsmtError, match=r"Nearly every dev word is unknown.*wrong way"):
        train(TOY[9:], dev_source=[t for _, t in TOY[:9]], dev_references=[[s] for s, _ in TOY[:9]])


def each_pair(template, quote):
    return "".join(template.format(*map(quote, pair)) for pair in PAIRS)


def quoted(text):
    return json.dumps(text, ensure_ascii=False)


FILES = {
    "a.tsv": each_pair("{}\t{}\r\n", str),
    "a.jsonl": each_pair('{{"target": {1}, "id": 7, "source": {0}}}\n', json.dumps),
    "a.po": each_pair("msgid {}\nmsgstr {}\n\n", quoted),
    "a.tmx": '<tmx><header srclang="de"/><body>{}</body></tmx>'.format(
        each_pair(
            '<tu><tuv xml:lang="en"><seg>{1}</seg></tuv>'
            '<tuv xml:lang="de"><seg>{0}</seg></tuv></tu>',
            escape,
        )
    ),
    "a.xlf": "<xliff><file><body>{}</body></file></xliff>".format(
        each_pair("<trans-unit><source>{}</source><target>{}</target></trans-unit>", escape)
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_of_pairs_gives_the_same_model(model, train, write, name):
    assert files_of(train(write(name, FILES[name]))) == files_of(model)


def test_a_spreadsheet_gives_the_same_model(model, train, tmp_path):
    with (tmp_path / "a.csv").open("w", encoding="utf-8-sig", newline="") as file:
        rows = [("ours", "note", "theirs"), *((target, "ok", source) for source, target in PAIRS)]
        csv.writer(file, delimiter=";").writerows(rows)
    with pytest.raises(DsmtError, match="--columns"):
        train(tmp_path / "a.csv")
    assert files_of(train(tmp_path / "a.csv", columns="theirs,ours")) == files_of(model)


def test_the_shape_of_references(train):
    lines = TARGETS[:3]
    assert dsmt.score(lines, [["other", line] for line in lines]).bleu.score == pytest.approx(100)
    for references in (lines, [lines], [[line] for line in lines[:2]], [[[x]] for x in lines], 3):
        with pytest.raises(DsmtError):
            dsmt.score(lines, references)
        with pytest.raises(DsmtError):
            train(PAIRS, dev_source=SOURCES[:3], dev_references=references)


@pytest.mark.parametrize(
    ("setting", "message"), [("search.baem=5", "search.beam"), ("search.beam=0", "search.beam")]
)
def test_a_bad_setting_stops_all_work(train, tmp_path, setting, message):
    with pytest.raises(DsmtError, match=message):
        train(tmp_path / "never read", settings=[setting])
    assert not list(tmp_path.iterdir())


def test_nothing_of_the_users_is_overwritten(model, write, tmp_path):
    mine, other = write("mine", "Der Hund\n"), write("other", "precious")
    for output in (tmp_path, mine):
        for command in (
            lambda output: dsmt.train(mine, mine, output=output),
            lambda output: dsmt.train(mine, mine, output=tmp_path / "new", work=output),
            lambda output: dsmt.import_moses(mine, output),
            lambda output: dsmt.export_moses(model, output),
            lambda output: dsmt.extract(mine, mine, mine, output),
        ):
            with pytest.raises(DsmtError, match=r"Name an?(other| new)"):
                command(output)
    for command in (
        lambda output, **options: dsmt.translate(model, mine, output, **options),
        lambda output, **options: dsmt.tokenize(model, mine, output, **options),
        lambda output, **options: dsmt.align_words(mine, mine, output, **options),
        lambda output, **options: dsmt.build_lm(mine, output, **options),
    ):
        with pytest.raises(DsmtError, match="also an input"):
            command(mine, overwrite=True)
        with pytest.raises(DsmtError, match="--overwrite"):
            command(other)
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {
        "mine": "Der Hund\n",
        "other": "precious",
    }
