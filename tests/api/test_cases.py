"""Faults that users of translation systems report, each with its right result."""

import re
from pathlib import Path

import pytest

import dsmt
from dsmt.core.files import read_lines
from dsmt.formats.bitext import read_pairs
from dsmt.formats.nbest import parse_entry

CASES = Path(__file__).parents[1] / "cases/lines"
ANY_CASE = {"partial-capitals", "unpaired-quote"}  # a translated word's case may differ
# All that `default` has by construction, without the minutes that learning takes.
UNTUNED = {"recipe": "dense-plus", "settings": {"tune": False}}


@pytest.mark.parametrize("memory", [True, False])
@pytest.mark.parametrize("case", sorted(path.name for path in CASES.iterdir()))
def test_a_small_corpus(case, memory, tmp_path):
    if case == "thai-length-limit" and not memory:
        model = dsmt.train(CASES / case / "train.tsv", output=tmp_path, jobs=1).model
        assert model.record["pairs"] == 3  # one sentence cannot teach its own word order
        return
    translator = dsmt.train(CASES / case / "train.tsv", output=tmp_path, jobs=1)
    found = dsmt.translate(translator, CASES / case / "input.txt", memory=memory, jobs=1)
    expected = list(read_lines(CASES / case / "expected.txt"))
    if case in ANY_CASE:
        found, expected = ([line.lower() for line in lines] for lines in (found, expected))
    assert found == expected


def test_an_english_ordinal_agrees_with_its_number(tmp_path):
    months = {"Mai": "May", "Juli": "July", "März": "March"}
    pairs = [(f"am {n}. {a}", f"on the {n}th of {b}") for a, b in months.items() for n in (4, 5, 9)]
    pairs += [(f"{n}st schwer", f"{n}st heavy") for n in (8, 9)]
    translator = dsmt.train(pairs, output=tmp_path, jobs=1, **UNTUNED)
    translator = translator.with_options(memory=False)
    for ordinal in "2nd", "3rd", "12th", "21st", "30th":
        assert translator.translate(f"am {ordinal[:-2]}. Mai").text == f"on the {ordinal} of May"
    assert translator.translate("12st schwer").text == "12st heavy"


@pytest.fixture(scope="module")
def real(shared, tmp_path_factory):
    corpora, models = shared / "corpora", {}
    texts = {
        "medicine": lambda: read_pairs(corpora / "tico19/en-fr.tmx.gz"),
        "captions": lambda: read_pairs(
            *(corpora / f"multi30k/raw/train.{x}.gz" for x in ("de", "en"))
        ),
        "messages": lambda: read_pairs(corpora / "gettext/train.de.po.gz"),
    }

    def translate(corpus, line):
        if corpus not in models:
            models[corpus] = dsmt.train(
                texts[corpus](), output=tmp_path_factory.mktemp(corpus), **UNTUNED
            )
        return models[corpus].translate(line).text

    return translate


@pytest.mark.parametrize(
    ("corpus", "line", "pattern"),
    [
        ("medicine", "Take 0.5 mg every 8 hours.", r"\D+ 0,5\smg \D+ 8\sheures\."),
        ("medicine", "There were 76 cases.", r"\D+ 76\scas\."),
        ("medicine", "There were 50,000 cases.", r"\D+ 50\s000\scas\."),
        ("medicine", "Keep it at -20 °C.", r"\D+ -20\s°C\."),
        ("medicine", "They use Python 3.11 and version 2.1.", r"\D+ 3\.11 \D+ 2\.1\."),
        (
            "medicine",
            "HCoV-229E, HCoV-OC43, HCoV-NL63 and HCoV-HKU1",
            r"(?i:le )?HCoV-229E, (le )?HCoV-OC43, (le )?HCoV-NL63 et (le )?HCoV-HKU1",
        ),
        ("medicine", "The price was $20.", r"\D+(20\s\$|\$\s?20)\."),
        ("medicine", "It costs $10-$20, and lost -$30.", r"\D+\$10-\$20\D+-\$30\."),
        ("medicine", "Patients aged > 65 died.", r"\D+>\s65\D+"),
        ("medicine", "The 31st patient died.", r"[^X]+31[^X]+"),
        ("medicine", "At 10.30 am iOS 14.10 had 1.125 million.", r".*10\.30.*14\.10.*1,125.*"),
        ("medicine", "See a therapist.", r".* therapist\."),
        ("captions", "Frau Baumgarten läuft.", r".*Baumgarten.*"),
        ("captions", "Ein Mann namens Baumgarten läuft.", r".*Baumgarten.*"),
        ("captions", "Ein Mann steht neben einem Metallregal.", r".* metal shel(f|ves)\."),
        ("captions", "Ein Mann ruft +49 30 1234567 an.", r"A man \D+ \+49 30 1234567\D*\."),
        ("captions", "Ein <b>Hund</b> läuft.", r"A <b>dog</b> [a-z ]+\."),
        ("messages", "OK", "OK"),
        ("messages", "May", "Mai"),
        ("messages", "cannot copy %s over the old %s", r"[^%]*%s[^%]*%s[^%]*"),
        ("messages", "the file %s could not be read in line %d", r"[^%]*%s[^%]*%d[^%]*"),
        ("messages", "&Open file", r"Datei &öffnen|&Öffnen.* Datei"),
        ("messages", "--certificate=FILE", "--certificate=FILE"),
        ("messages", "Load a .java file", r"(?=.*Datei)(.* )?\.java\b.*"),
        (
            "messages",
            "{count, plural, one {# file} other {# files}}",
            r"\{count, plural, one \{# Datei\} other \{# Dateien\}\}",
        ),
    ],
)
def test_real_text(real, corpus, line, pattern):
    assert re.fullmatch(pattern, real(corpus, line))


# Each script's lines are to train on, but for the last, which mixes their words with new ones.
SCRIPTS = [
    ["Der Hund schläft.", "„Die Straße“, sagte er.", "DIE GROSSE Katze, 3.000 m² (ca.)  schläft …"],
    ["Ο σκύλος τρέχει;", "Η γάτα κοιμάται.", "Ο ΣΚΥΛΟΣ κοιμάται· ό,τι τρέχει 2,5 χλμ."],
    ["İki köpek geldi.", "Iğdır'da kedi var.", "IĞDIR'DA İki kedi %50 geldi."],
    ["Собака спит.", "Кто-то идёт — быстро.", "«Кто-то» спит в 36-й раз,а идёт"],
    ['הכלב ישן בצה"ל.', "ג׳ון בא.", '\u200fג׳ון ישן ב-2019, "כך" אמר ח"כ.\u200f'],
    ["الكلب نائم، هنا.", "هل جاء؟", "هل الكلب هنا و٣٫٥ نائم ؟"],
    ["من می\u200cخواهم.", "سگ خوابید.", "سگ می\u200cخواهد ۱۲ کتاب\u200cها."],
    ["कुत्ता सोता है।", "बिल्ली आई।", "बिल्ली सोता है । 22-गणना १०० है।"],
    ["狗在睡觉。", "猫来了！", "猫在 Paris睡觉。“狗”来了3次 ！"],
    ["犬が寝る。", "コーヒーです。", "「猫」がコーヒーを２杯　飲む。です"],
    ["개가 잔다.", "고양이 3마리.", "고양이가 12마리 잔다 (코로나19)."],
    ["ฝนตก ฉันอยู่บ้าน", "แดดออก ฉันไปตลาด", "ฉันไปบ้าน ๆ แมว 2 ตัว\u200bนอน"],
    ["Ինչո՞ւ եկար։", "Շունը քնած է։", "Շունը ինչպե՞ս եկար՝ 5-ին։"],
    ["ውሻው፡ተኛ።", "ድመት መጣች።", "ድመት፡ተኛ፣ መጣች ።"],
]


@pytest.mark.parametrize("lines", SCRIPTS, ids=lambda lines: lines[0])
def test_a_model_of_copies_copies(lines, tmp_path):
    translator = dsmt.train(lines[:-1], lines[:-1], output=tmp_path, jobs=1)
    assert translator.translate(lines[-1]).text == lines[-1]


def test_versions_teach_no_habit(tmp_path):
    pairs = [(f"Ausgabe {n}.2", f"Edition {n}.2") for n in range(4)]
    pairs += [(f"{n}.500 Teile", f"{n},500 parts") for n in (1, 2)]
    translator = dsmt.train(pairs, output=tmp_path, jobs=1)
    assert dsmt.translate(translator, ["7.500 Teile", "Ausgabe 7.5"]) == [
        "7,500 parts",
        "Edition 7.5",
    ]


def test_a_long_line_is_searched_in_parts(tmp_path):
    translator = dsmt.train(CASES / "markup/train.tsv", output=tmp_path, jobs=1)
    best, second = translator.kbest("I see the dog 7 " * 500, 2)
    assert best.text.count("chien 7") == 500 and best.score > second.score
    assert max(len(piece.wording.source) for piece in best.pieces) <= 400
    assert not any(hasattr(piece.decoded.listing, "search") for piece in best.pieces)
    dense = list(best.features.values()) @ translator.model.parts.weights.dense
    assert dense == pytest.approx(best.score) and len(best.links) >= 2000


def test_no_text_breaks_an_n_best_list(tmp_path):
    translator = dsmt.train(CASES / "markup/train.tsv", output=tmp_path, jobs=1)
    line = "dog ||| 7 ||| cat\nname||||"
    (entry,) = dsmt.translate(translator, [line], kbest=1)
    assert entry.count("|||") == 3 and "\n" not in entry
    assert parse_entry(entry).text == "chien ||| 7 ||| chat\nnom||||"
