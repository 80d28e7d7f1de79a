"""One reader serves pairs and glossaries, so each case is read as both."""

import datetime
import io
import logging
import zipfile

import pytest
from openpyxl import Workbook

from dsmt.core.errors import DsmtError
from dsmt.formats.bitext import read_glossary, read_pairs
from dsmt.formats.declarations import chosen_targets
from dsmt.formats.input_settings import InputSettings, match_language

PETS = [("Hund", "hound"), ("Katze", "kitty")]
CSV, TSV = "Hund,hound\nKatze,kitty\n", "Hund\thound\nKatze\tkitty\n"
NOTES = "Hund,noun,hound\nKatze,noun,kitty\n"
CODES = "de\ten\tHund\thound\nde\ten\tKatze\tkitty\n"
FIELDS = "".join(f'{{"source":"de","target":"en","a":"{s}","b":"{t}"}}\n' for s, t in PETS)
TITLED = "Project,Website\r\nGerman,English\r\n" + CSV
SHEET = "xl/worksheets/sheet1.xml"


def whole_pairs(path, settings):
    return list(filter(all, read_pairs(path, None, settings)))


@pytest.fixture(params=[whole_pairs, read_glossary])
def reader(request):
    return request.param


@pytest.fixture
def read(tmp_path, reader):
    def read(name, data, **settings):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return reader(tmp_path / name, InputSettings(**settings))

    return read


@pytest.mark.parametrize(
    ("name", "text", "settings"),
    [
        ("a.txt", ("German\tEnglish\n" + TSV).encode("utf-16"), {}),
        ("a.csv", CSV.replace("\n", "\r"), {}),
        ("a.csv", "eng,fra\n" + CSV, {}),
        ("a.csv", "Source term,Target term\n" + CSV, {}),
        ("a.csv", "Translation,German (Austria)\nhound,Hund\nkitty,Katze", {}),
        ("a.csv", "German,Part of speech,English\n" + NOTES, {}),
        ("a.csv", "de-AT,fr,en_GB\n" + NOTES, {"languages": "de,en"}),
        ("a.csv", "German,French,English\n" + NOTES, {"languages": "de,en"}),
        ("a.csv", "de,fr,en\n" + NOTES, {"columns": "1,3"}),
        ("a.csv", NOTES, {"columns": "1,3"}),
        ("a.csv", "Swahili,English\n" + CSV, {"columns": "swahili,english"}),
        ("a.csv", "English,Hindi\n" + CSV, {}),
        ("a.csv", "Hindi,Swahili\n" + CSV, {}),
        ("a.csv", "zh-Hant-TW,es-419\n" + CSV, {}),
        ("a.csv", "de-de,eng_Latn\n" + CSV, {}),
        ("a.csv", "de_text,en_text\n" + CSV, {}),
        ("a.csv", "English,Translation,Comment\nHund,hound,a\nKatze,kitty,b", {}),
        ("a.csv", "German,English,Source\nHund,hound,Duden\nKatze,kitty,Duden", {}),
        ("a.csv", "target;source\nhound;Hund\nkitty;Katze", {}),
        ("a.csv", "English,German\nhound,Hund\nkitty,Katze", {"languages": "de-DE,en-US"}),
        ("a.csv", "Hund,hound,N/A\nKatze,kitty,2", {}),
        ("a.tsv", "Hund\thound\t1e-05\nKatze\tkitty\t0.5", {}),
        ("a.tsv", "Hund\thound\tN/A\nKatze\tkitty\t0.5", {"columns": "1,2"}),
        ("a.csv", "id,de,en\na1,Hund,hound\na2,Katze,kitty", {}),
        ("a.csv", ",x,y\n0,Hund,hound\n1,Katze,kitty", {"columns": "x,y"}),
        ("a.csv", "Made,today\n\nid,de,en\n1,Hund,hound\n2,Katze,kitty", {}),
        ("a.csv", TITLED, {"columns": "German,English"}),
        ("a.csv", TITLED, {"languages": "de,en"}),
        ("a.csv", 'Hund,hound,"a\tnote"\nKatze,kitty,', {"columns": "1,2"}),
        ("a.csv", "source,target,fuzzy\nHund,hound,False\nKuh,cat,True\nKatze,kitty,", {}),
        ("a.tsv", "Hund\thound\nKatze\tkitty\ta note", {"columns": "1,2"}),
        ("a.tsv", '1\t"Hund"\t"hound"\n2\t"Katze"\t"kitty"', {}),
        ("a.tsv", '"Hund"\thound\nKatze\tkitty', {"format": "csv"}),
        ("a.tsv", CODES, {"columns": "3,4"}),
        ("a.jsonl", FIELDS, {"columns": "a,b"}),
        ("a.jsonl", '{"de":"Kuh"}\n{"de":"Hund","en":"hound"}\n{"en":"kitty","de":"Katze"}', {}),
    ],
)
def test_layouts(read, name, text, settings):
    assert read(name, text, **settings) == PETS


@pytest.mark.parametrize(
    ("name", "text", "settings", "message"),
    [
        ("a.tsv", CODES, {}, "line 2: 'de' and 'en'.*--columns"),
        ("a.tsv", CODES, {"languages": "de,en"}, "--columns"),
        ("a.jsonl", FIELDS, {}, "--columns"),
        ("a.jsonl", FIELDS.replace('"en"', '"quy"'), {}, "'de' and 'quy'.*--columns"),
        ("a.csv", TITLED, {}, 'line 2: .*--columns "German,English".*--columns 1,2'),
        ("a.csv", "Wort,English\n" + CSV, {}, 'line 1: .*--columns "Wort,English"'),
        ("a.csv", "text,translation,source\nHund,dog,Europarl", {}, "came from.*--columns"),
        ("a.csv", "English,Translation,Source\ndog,Hund,Duden", {}, "came from.*--columns"),
        ("a.csv", "source,target,de,en\nDuden,web,Hund,dog", {}, "came from.*--columns"),
        ("a.jsonl", '{"text":"Hund","translation":"dog","source":"web"}', {}, "came from"),
        ("a.csv", "en-GB,de\n" + CSV, {"languages": "en-US,de"}, "--columns"),
        ("a.tsv", "Hund\tnoun\thound\nKatze\t\tkitty", {}, "--columns"),
        ("a.csv", "de,fr,en\n" + NOTES, {}, "1 'de', 2 'fr', 3 'en'.*--columns"),
        ("a.csv", NOTES, {}, "--columns"),
        ("a.csv", "Hund,hound\n3,5 Zoll,3.5 inch", {}, "line 2: 3 columns"),
        ("a.csv", "de,en,\n3,5 Zoll,3.5 inch,", {}, "line 2: 4 columns"),
        ("a.csv", "Bank,bank; bench", {}, "sep=,"),
        ("a.tsv", TSV + '"Hi"\tSalut', {}, "line 3: .*format tsv.*format csv"),
        ("a.tsv", '"Come,\tViens,\nnow."\tvite.', {}, "line 1: .*format tsv"),
        ("a.json", '{"Hund": "hound", "Katze": "kitty"}', {}, "format"),
        ("a.jsonl", '[{"de": "Hund", "en": "hound"}]', {}, "array of records"),
        ("a.csv", "source,target\n", {}, "found no"),
        ("a.xlsx", CSV, {}, "not an .xlsx"),
    ],
)
def test_doubt_names_the_cure(read, name, text, settings, message):
    with pytest.raises(DsmtError, match=f"{name}.*{message}"):
        read(name, text, **settings)


@pytest.mark.parametrize(
    "first",
    ["ja,ok", "Deutsch,German", "IT,informatique", "US,É.-U.", "HR,PA", "he,el", "to-do,da-fare"],
)
def test_a_first_row_may_resemble_a_header(read, first):
    assert read("a.csv", f"{first}\n{CSV}") == [tuple(first.split(",")), *PETS]


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("it,es\nHund,hound", "line 1: 'it,es' is taken for the header"),
        ("he,el\nכלב,σκύλος", "line 1: 'he,el' is taken for the header"),
        ("he,el\nHund,hound", "line 1: 'he,el' is taken for a pair"),
        ("Hund,dog,none\nKatze,cat,2", "line 1: 'Hund,dog' is taken for the header"),
    ],
)
def test_weak_evidence_earns_a_warning(read, caplog, text, warning):
    caplog.set_level(logging.WARNING)
    read("a.csv", "German,English\n" + CSV)
    read("a.csv", "it,es\n" + CSV, columns="it,es")
    assert not caplog.text
    read("a.csv", text)
    assert warning in caplog.text


def test_short_words_below_a_pair_are_a_pair(read):
    pairs = [("Go.", "Ve."), ("He", "El"), ("It", "Es"), ("Run.", "Corre.")]
    assert read("a.tsv", "\n".join(map("\t".join, pairs))) == pairs


def test_a_regional_code_falls_back_to_its_base(read):
    po = 'msgid ""\nmsgstr "Language: de\\n"\n\nmsgid "dog"\nmsgstr "Hund"\n'
    assert read("a.po", po, languages="en-US,de-DE") == [("dog", "Hund")]
    assert chosen_targets(["de"], "de-DE", "a.po") == {"de"}
    assert match_language("zh-Hant-TW", ["zh", "zh_Hant", "zh-Hans"]) == "zh_Hant"
    assert match_language("de-DE", ["de-AT"]) is None


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "Hund\thound\nKatze\tkitty\tnote"),
        ("a.txt", "Hund\thound\tnote\nKatze\tkitty\t"),
        ("a.txt", "German\tEnglish\nHund\thound\nKatze\tkitty\tnote"),
        ("a.txt", "1\tHund\thound\n2\tKuh\t\n3\tKatze\tkitty"),
        ("a.csv", 'de,en,note\n# 5" nails\nHund,hound,"Usage:\n# 1 sense"\nKatze,kitty,'),
    ],
)
def test_a_glossary_s_notes(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_glossary(tmp_path / name, InputSettings()) == PETS


def test_a_comment_that_is_like_a_term(tmp_path, caplog):
    (path := tmp_path / "a.csv").write_text("English,German\n# of pages,Seitenzahl\n # 1,Nr. 1\n")
    assert read_glossary(path, InputSettings()) == [("# 1", "Nr. 1")]
    assert "line 2: '# of pages,Seitenzahl' is left out" in caplog.text


def test_the_whole_file_decides_what_quotation_marks_are(read):
    late = TSV * 3000 + '"a\nb"\t"say ""c"""\n'
    assert read("a.tsv", late)[5999:] == [PETS[1], ("a\nb", 'say "c"')]
    speech = '"Hi"\tSalut\n' + TSV * 3000 + '"Go," I said.\tVa.\n'
    assert read("a.tsv", speech)[::6001] == [('"Hi"', "Salut"), ('"Go," I said.', "Va.")]
    assert read("a.tsv", '"Hi"\tSalut', format="tsv") == [('"Hi"', "Salut")]


def test_what_only_a_glossary_may_have(tmp_path, caplog):
    path = tmp_path / "terms.txt"
    path.write_text("# Ours, new\n#\nHund;hound\nKuh;\nKatze;kitty\n#1;first\n")
    assert read_glossary(path, InputSettings()) == [*PETS, ("#1", "first")]
    assert "line 4: no term" in caplog.text
    path.write_text("Hund hound\n")
    with pytest.raises(DsmtError, match="--glossary-format"):
        read_glossary(path, InputSettings())


def workbook(hidden=(), **sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(data := io.BytesIO())
    return data.getvalue()


def altered(data, old, new):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as book, zipfile.ZipFile(result, "w") as copy:
        assert old in book.read(SHEET)
        for part in book.namelist():
            content = book.read(part).replace(old, new) if part == SHEET else book.read(part)
            copy.writestr(part, content, zipfile.ZIP_DEFLATED)
    return result.getvalue()


def test_a_table_may_lie_anywhere_on_its_sheet(read):
    day = datetime.date(2024, 1, 2)
    rows = [["Pets"], [], [None, "added", "x", "y"], *([None, day, *pet] for pet in PETS), []]
    assert read("a.xlsx", workbook(notes=[["Read me"]], terms=rows)) == PETS
    wrong_size = altered(workbook(terms=PETS), b'ref="A1:B2"', b'ref="A1"')
    assert read("a.bin", wrong_size, format="xlsx") == PETS


def test_values_that_depend_on_the_locale_are_left_out(read, caplog):
    values = [(3.5, "a"), ("b", datetime.date(2024, 1, 2)), (True, "c"), ("#N/A", "d")]
    rows = [*PETS, (12, "twelve"), *values, ("e_x000D_\nf", "g")]
    assert read("a.xlsx", workbook(terms=rows)) == [*PETS, ("12", "twelve"), ("e \nf", "g")]
    assert "left out 4 row(s) with a date" in caplog.text and "line 4" in caplog.text


def test_a_formula_gives_its_stored_result(read):
    data = workbook(terms=[PETS[0], ("Katze", '=LOWER("KITTY")')])
    with pytest.raises(DsmtError, match="cell B2: a formula that was never computed"):
        read("a.xlsx", data)
    data = altered(data, b'<c r="B2">', b'<c r="B2" t="str">')
    assert read("a.xlsx", data) == PETS[:1]
    assert read("a.xlsx", altered(data, b"<v></v>", b"<v>kitty</v>")) == PETS


def test_several_sheets(read, caplog):
    caplog.set_level(logging.WARNING)
    about = [("Author", "Kim")]
    assert read("a.xlsx", workbook(about=about, terms=[("de", "en"), *PETS])) == PETS
    assert "only 'terms' is read" in caplog.text
    assert read("a.xlsx", workbook(about=about, terms=PETS, hidden=["about"])) == PETS
    two = workbook(french=[("de", "fr"), ("Hund", "chien")], english=[("de", "en"), *PETS])
    with pytest.raises(DsmtError, match=r"'french', 'english'.*--columns"):
        read("a.xlsx", two)
    assert read("a.xlsx", two, languages="de,en") == PETS


def test_a_workbook_neither_explodes_nor_reads_files(read, tmp_path):
    data = workbook(terms=PETS)
    with pytest.raises(DsmtError, match="expands more than 250 times"):
        read("a.xlsx", altered(data, b"<sheetData>", b"<sheetData>" + b" " * 20_000_000))
    (tmp_path / "private").write_text("private")
    entity = f'<!DOCTYPE worksheet [<!ENTITY e SYSTEM "{(tmp_path / "private").as_uri()}">]>'
    data = altered(data, b"<worksheet", entity.encode() + b"<worksheet")
    cell = b'<row r="3"><c t="str"><v>&e;</v></c><c t="str"><v>x</v></c></row></sheetData>'
    with pytest.raises(DsmtError, match="damaged"):
        read("a.xlsx", altered(data, b"</sheetData>", cell))


def test_the_other_suffixes_of_memories(read):
    unit = "<trans-unit><source>Hund</source><target>hound</target></trans-unit>"
    for name in "a.sdlxliff", "a.mqxliff", "a.mxliff":
        assert read(name, f"<xliff><file><body>{unit}</body></file></xliff>") == PETS[:1]
    assert read("a.pot", 'msgid "Hund"\nmsgstr "hound"\n') == PETS[:1]
