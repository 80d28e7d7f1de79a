"""Import and export, against a hand calculation, Moses' stored output and, if found, Moses2."""

import gzip
import math
import random
import re
import shutil
import subprocess
from collections import defaultdict

import pytest

import dsmt
from dsmt import DsmtError
from dsmt.core.files import read_lines
from dsmt.corpora.toy import toy_corpus
from dsmt.formats.nbest import parse_entry

INI = """\
#########################
### MOSES CONFIG FILE ###
#########################
[input-factors]
0

[mapping]
0 T 0   # one step

[distortion-limit]
0
[threads]
all
[v]
0
[drop-unknown]
false
[weight-file]

[feature]
UnknownWordPenalty
WordPenalty
PhraseDictionaryMemory name=my_TM num-features=2 path=model/table input-factor=0 output-factor=0
KENLM name=News lazyken=0 factor=0 path=lm order=3 tuneable=false
SRILM path=lm order=2
Distortion

[weight]
WordPenalty0= -0.5
my_TM= 1 0.5
News= 0.25
Distortion0= 0.3
"""
TABLE = "a ||| x ||| 0.5 0.25\na ||| é ||| 0.4 0.25 ||| 0-0\nb ||| é ||| 1 1 ||| 0-0 ||| 1 1 1\n"
ARPA = """\\data\\\nngram 1=5\nngram 2=1\n
\\1-grams:\n-3\t<unk>\n-99\t<s>\t-0.5\n-1\t</s>\n-2\tx\n-1\té\n
\\2-grams:\n-0.25\t<s> é\n\n\\end\\\n"""
TOY = [[" ".join(re.findall(r"\w+", side.lower())) for side in pair] for pair in toy_corpus(330, 2)]
UNSEEN = [source for source, _ in TOY[300:]]


@pytest.fixture
def load(tmp_path):
    def load(old="", new="", encoding="utf-8"):
        assert old in INI
        (tmp_path / "model").mkdir(exist_ok=True)
        (tmp_path / "model/table.gz").write_bytes(gzip.compress(TABLE.encode(encoding)))
        (tmp_path / "lm").write_text(ARPA, encoding)
        (tmp_path / "moses.ini").write_text(INI.replace(old, new), encoding, newline="\r\n")
        ini = tmp_path / "moses.ini"
        return dsmt.import_moses(ini, tmp_path / "imported", jobs=1, encoding=encoding)

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_scores_by_hand(load, caplog, encoding):
    best = load(encoding=encoding).translate("a zorblat")
    lm, table = math.log(10) * (-0.25 - 3 - 1), math.log(0.4) + 0.5 * math.log(0.25)
    assert best.text == "é zorblat"
    assert best.score == pytest.approx((0.25 + 1) * lm + table + 0.5 * 2 - 100)
    assert "SRILM0 has no weights, so each is 1" in caplog.text


@pytest.mark.parametrize(("limit", "options"), [(1, ["é"]), (0, ["é", "x"]), (20, ["é", "x"])])
def test_the_table_limit_counts_the_lm(load, limit, options):
    translator = load("name=my_TM", f"name=my_TM table-limit={limit}")
    assert [each.text for each in translator.kbest("a", 5)] == options


def test_a_system_without_an_lm(load, tmp_path):
    load()
    (tmp_path / "moses.ini").write_text(re.sub(r".*(LM |News).*\n", "", INI))
    translator = dsmt.import_moses(tmp_path / "moses.ini", tmp_path / "imported", jobs=1)
    assert translator.translate("a b").text == "x é"


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("Distortion\n", "Distortion\nOpSequenceModel path=osm\n", "OpSequenceModel"),
        ("Distortion\n", "Distortion\nPhraseDictionaryMemory path=more\n", "second Phrase"),
        ("Distortion\n", "Distortion\nKENLM name=News path=lm\n", "two features are called News"),
        ("Distortion\n", "Distortion\nLexicalReordering type=hier-msd-backward-fe\n", "hier-msd"),
        ("Distortion\n", "Distortion\nLexicalReordering type=wbe-msd-backward-f\n", "backward-f'"),
        ("PhraseDictionaryMemory", "PhraseDictionaryCompact", "PhraseDictionaryCompact.*text"),
        ("output-factor=0", "output-factor=0,1", "output-factor=0,1"),
        ("0 T 0", "0 T 0\n0 G 0", "G 0"),
        ("[v]\n0", "[search-algorithm]\n3", "search-algorithm"),
        ("[v]\n0", "[xml-input]\nexclusive", "xml-input"),
        ("[v]\n0", "[max-phrase-length]\n0", "max-phrase-length"),
        ("[weight-file]", "[weight-file]\nsparse", "weight-file"),
        ("false\n[w", "1\n[w", "--unknown drop"),
        ("order=2", "order=1", "order= below"),
        ("News= ", "Nwes= ", "Nwes"),
        ("1 0.5", "1", "my_TM needs 2 weights"),
        ("path=model/table", "path=/gone/table", "/gone/table.*my_TM"),
        ("[feature]", "[ttable-file]", "convert-moses-ini-to-v2"),
    ],
)
def test_what_we_lack_is_refused_by_name(load, tmp_path, old, new, named):
    with pytest.raises(DsmtError, match=named):
        load(old, new)
    assert not (tmp_path / "imported").exists()


def values_of(entry):
    values = defaultdict(list)
    for name, value in zip(entry.names, entry.dense):
        values[name].append(value)
    return values


@pytest.fixture(scope="module")
def reference(shared, tmp_path_factory):
    folder, model = shared / "reference/decoder", tmp_path_factory.mktemp("reference") / "model"
    dsmt.import_moses(folder / "moses.ini", model)
    return folder, model, list(read_lines(shared / "corpora/multi30k/tok/test.de.gz"))


def test_best_scores_are_those_of_moses(reference):
    folder, model, sources = reference
    ours = dsmt.translate(model, sources, beam=2000, scores=True)
    pairs = zip(ours, read_lines(folder / "test.best"), strict=True)
    gaps = [float(own.split("\t")[0]) - float(theirs.split("\t")[0]) for own, theirs in pairs]
    assert sum(abs(gap) < 2e-3 for gap in gaps) >= 980


def test_lists_and_feature_values_are_those_of_moses(reference):
    folder, model, sources = reference
    lines = dsmt.translate(model, sources[:100], beam=2000, kbest=10)
    ours = {entry[:2]: entry for entry in map(parse_entry, lines)}
    theirs = [e for e in map(parse_entry, read_lines(folder / "test.10best.gz")) if e[0] < 100]
    agreeing = 0
    for entry in theirs:
        if (own := ours.get(entry[:2])) and abs(own.score - entry.score) < 2e-3:
            agreeing += all(
                values_of(own)[name] == pytest.approx(values, abs=2e-3)
                for name, values in values_of(entry).items()
            )
    assert agreeing >= 0.98 * len(theirs) > 800


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("exported"), {"tune": False}
    model = folder / "model"
    dsmt.train(TOY[:300], output=model, tokenized=True, recipe="dense", settings=settings, jobs=1)
    assert dsmt.export_moses(model, folder / "moses", jobs=1) == []
    return model, folder / "moses"


def scores(model):
    return [dsmt.load(model, beam=1000).translate(line).score for line in UNSEEN]


@pytest.mark.parametrize("reordering", ["none", "word", "hierarchical"])
def test_export_then_import_changes_no_score(tmp_path, reordering):
    model, moses = tmp_path / "model", tmp_path / "moses"
    settings = {"tune": False, "table.reordering": reordering}
    dsmt.train(TOY[:300], output=model, tokenized=True, recipe="dense", settings=settings, jobs=1)
    dsmt.export_moses(model, moses, jobs=1)
    dsmt.import_moses(moses / "moses.ini", tmp_path / "back", jobs=1)
    assert scores(tmp_path / "back") == pytest.approx(scores(model), abs=1e-3)


def test_export_names_what_it_leaves_out(tmp_path, caplog):
    settings = {"tune": False, "decision.rule": "mbr"}
    dsmt.train(TOY[:300], output=tmp_path / "m", tokenized=True, recipe="dense", settings=settings)
    caplog.clear()
    dsmt.export_moses(tmp_path / "m", tmp_path / "moses", jobs=1)
    assert [line for line in caplog.messages if "Left out" in line] == [
        "Left out: the decision rule 'mbr'."
    ]


needs_moses2 = pytest.mark.skipif(not shutil.which("moses2"), reason="moses2 is not on the PATH")


def scores_of_moses2(folder):
    command = ["moses2", "-f", "moses.ini", "-cube-pruning-pop-limit", "1000", "-output-hypo-score"]
    text = "".join(f"{line}\n" for line in UNSEEN).encode()
    run = subprocess.run(command, input=text, cwd=folder, capture_output=True, check=True)
    return [float(line.split()[0]) for line in run.stdout.splitlines()]


@needs_moses2
def test_moses2_gives_an_export_the_same_scores(exported):
    model, moses = exported
    assert scores_of_moses2(moses) == pytest.approx(scores(model), abs=2e-3)


@needs_moses2
@pytest.mark.parametrize(
    ("kind", "count"),
    [
        ("mslr-bidirectional", 8),
        ("monotonicity-bidirectional", 4),
        ("msd-backward", 3),
        ("msd-forward", 3),
    ],
)
def test_other_reordering_types_score_as_in_moses2(exported, tmp_path, kind, count):
    moses, draw = shutil.copytree(exported[1], tmp_path / "moses"), random.Random(0)

    def numbers():
        return " ".join(f"{draw.uniform(0.05, 1):.3f}" for _ in range(count))

    pairs = [line.rpartition("|||")[0] for line in read_lines(moses / "reordering-table.gz")]
    (moses / "random").write_text("".join(f"{pair}||| {numbers()}\n" for pair in pairs), "utf-8")
    ini = re.sub(
        r"num-features=6 type=\S+ path=\S+",
        f"num-features={count} type=wbe-{kind}-fe-allff path=random",
        (moses / "moses.ini").read_text(),
    )
    (moses / "moses.ini").write_text(re.sub("(?<=Reordering0= ).*", numbers(), ini))
    dsmt.import_moses(moses / "moses.ini", tmp_path / "model", jobs=1)
    translator = dsmt.load(tmp_path / "model", beam=1000)
    table = dict(line.rsplit(" ||| ", 1) for line in read_lines(moses / "random"))
    differing = [
        best
        for best, theirs in zip(map(translator.translate, UNSEEN), scores_of_moses2(moses))
        if abs(best.score - theirs) > 2e-3
    ]
    # Moses2 misses one best under the forward model. There the table itself is the witness.
    assert len(differing) <= (kind == "msd-forward")
    for best in differing:
        assert [step.start for step in best.steps] == sorted(step.start for step in best.steps)
        pairs = [
            " ".join([*best.source[s.start : s.stop], "|||", *(best.tokens[i] for i in s.target)])
            for s in best.steps[:-1]
        ]
        by_hand = sum(math.log(float(table[pair].split()[0])) for pair in pairs if pair in table)
        ours = [
            value for name, value in best.features.items() if name.startswith("LexicalReordering")
        ]
        assert sum(ours) == pytest.approx(by_hand)
