from pathlib import Path

import pytest

from dsmt.core.errors import DsmtError
from dsmt.formats.bitext import read_pairs
from dsmt.formats.declarations import order_of
from dsmt.formats.input_settings import InputSettings
from dsmt.text.literals import find_literals
from tests.damage import check_damaged_files

AB = [("a b", "c d")]


def tmx(*units, source="en", prologue=""):
    variant = '<tuv xml:lang="{}"><seg>{}</seg></tuv>'.format
    body = "".join(f"<tu>{''.join(variant(*v) for v in unit.items())}</tu>" for unit in units)
    return f'{prologue}<tmx><header srclang="{source}"/><body>{body}</body></tmx>'


XLIFF1 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file source-language="en" target-language="fr"><body><group>
<trans-unit><source>a b</source><target>c d</target>
  <alt-trans><target>other</target></alt-trans></trans-unit>
<trans-unit><source>e</source></trans-unit>
<trans-unit><source>f</source><target state="needs-translation">f</target></trans-unit>
</group></body></file></xliff>"""
XLIFF2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en-US" trgLang="fr"><file>
<unit><segment><source>a b</source><target>c d</target></segment></unit></file></xliff>"""
PO = """msgid ""\nmsgstr "Language: fr\\n"\n\nmsgid "a "\n"b"\nmsgstr "c\\nd"\n
#, fuzzy\nmsgid "e"\nmsgstr "f"\n\nmsgid "g"\nmsgstr ""\n\n#~ msgid "h"\n#~ msgstr "i"\n"""
PLURAL = 'msgid "cat"\nmsgid_plural "cats"\nmsgstr[0] "chat"\nmsgstr[1] "chats"\n'


@pytest.fixture
def read(tmp_path):
    def read(name, text, **settings):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return list(read_pairs(tmp_path / name, None, InputSettings(**settings)))

    return read


@pytest.mark.parametrize(
    ("name", "text", "settings", "expected"),
    [
        (
            "a.tmx",
            tmx({"fr-FR": "c d", "EN-us": "a b"}, {"EN-us": "e"}),
            {},
            AB,
        ),
        ("a.tmx", tmx({"en": "e", "de": "a b", "fr": "c d"}), {"languages": "de,fr"}, AB),
        ("a.tmx", tmx({"en": "a b", "fr": "c d"}).encode("utf-16"), {}, AB),
        ("a.xlf", XLIFF1, {}, AB),
        ("a.xliff", XLIFF2, {}, AB),
        ("a.xliff", XLIFF2, {"languages": "fr,en"}, [AB[0][::-1]]),
        ("a.po", PO, {}, [("a b", "c\nd")]),
        ("a.po", PO, {"languages": "fr,en"}, [("c\nd", "a b")]),
        ("a.po", PLURAL, {}, [("cat", "chat"), ("cats", "chats")]),
    ],
)
def test_details(read, name, text, settings, expected):
    assert read(name, text, **settings) == expected


@pytest.mark.parametrize(
    ("name", "text", "settings", "message"),
    [
        ("a.po", 'msgid "a"\rmsgstr "b"\r', {}, "CR alone"),
        ("a.tmx", tmx({"en": "a", "fr": "b"}, {"en": "a", "de": "b"}), {}, "en, fr, de.*--lang"),
        ("a.tmx", tmx({"en": "a", "fr": "b"}, source="*all*"), {}, "--languages"),
        ("a.tmx", tmx({"en": "a", "fr": "b"}), {"languages": "en,de"}, "en, fr.*--languages"),
        ("a.tmx", tmx({"en": "a", "fr": "b"}), {"columns": "1,2"}, "--languages"),
        ("a.tmx", tmx({"en": "a", "fr": "b"})[:-9], {}, "well-formed"),
        ("a.tmx", tmx({"en": "a" * 100_001, "fr": "b"}), {}, "pair 1: longer"),
        ("a.tmx", XLIFF2, {}, "--format"),
        ("a.xlf", XLIFF1, {"languages": "en,de"}, "--languages"),
        ("a.po", 'msgid "a"\nmsgstr "cut of', {}, "line 2: not a valid"),
        ("a.po", 'msgid ""\nmsgstr "Content-Type: a; charset=hex"', {}, "not hex text"),
        (
            "a.po",
            'msgid ""\nmsgstr "Plural-Forms: nplurals=2; plural=1/n;"\n' + PLURAL,
            {},
            "Plural",
        ),
        ("a.po", "msgstr oops\n", {}, "PO file"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(read, name, text, settings, message):
    with pytest.raises(DsmtError, match=f"{name}.*{message}"):
        read(name, text, **settings)


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "trados.sdlxliff": [
            ("Ein Hund läuft.", "A dog runs."),
            ("Zwei Männer arbeiten.", "Two men work."),
            ("Das Auto ist rot.", "The car is red."),
            ("Name:\nAdresse\tOrt", "Name:\nAddress\tTown"),
        ],
        "states-1.2.xlf": [
            ("The gate is open.", "Das Tor ist offen."),
            ("First line\nsecond line", "Erste Zeile\nzweite Zeile"),
            ("I like", "Ich mag Hunde"),
            ("You have {{n}} apples", "Du hast {{n}} Äpfel"),
        ],
        "states-2.0.xlf": [
            ("Good morning", "Guten Morgen"),
            ("Red car.", "Rotes Auto."),
            ("Blue bus.", "Blauer Bus."),
        ],
        "line-break.tmx": [
            ("First line\nsecond line", "Erste Zeile\nzweite Zeile"),
            ("big house", "großes Haus"),
            ("big house", "riesiges Haus"),
        ],
        "control-character.tmx": [
            ("Ein <g1>Hund</g1> läuft.", "A <g1>dog</g1> runs."),
            ("Erste Zeile\nzweite Zeile", "First line\nsecond line"),
            ("Hallo {name}, du hast %d Mails.", "Hello {name}, you have %d mails."),
        ],
        "six-plurals.po": [("one book", "ONE"), ("%d books", "OTHER"), ("café A", "escapes")],
        "latin1.po": [("Summer", "Été")],
    }.items(),
)
def test_cases(name, expected):
    assert list(read_pairs(Path(__file__).with_name("memories") / name)) == expected


def unit(body, attributes=""):
    """XLIFF 1.2 with the pair `AB` and one more unit."""
    first = "<trans-unit><source>a b</source><target>c d</target></trans-unit>"
    sdl = 'xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0" xmlns:mq="MQXliff"'
    return f"<xliff {sdl}><file>{first}<trans-unit {attributes}>{body}</trans-unit></file></xliff>"


@pytest.mark.parametrize(
    ("of_unit", "of_target", "is_read"),
    [
        ("", 'state="needs-review-translation"', True),
        ('approved="no"', "", True),
        ('approved="yes"', 'state="new"', True),
        ("", 'state="translated" state-qualifier="fuzzy-match"', True),
        ("", 'state-qualifier="fuzzy-match"', False),
        ("", 'state="needs-review-translation" state-qualifier="leveraged-tm"', False),
        ('approved="no"', 'state="needs-review-translation"', False),
        ("", 'state="new"', False),
        ('restype="x-gettext-domain-header"', "", False),
    ],
)
def test_states(read, of_unit, of_target, is_read):
    text = unit(f"<source>e</source><target {of_target}>f</target>", of_unit)
    assert read("a.xlf", text) == AB + [("e", "f")] * is_read


@pytest.mark.parametrize(
    ("level", "is_read"),
    [
        ("", False),
        ('conf="Draft"', False),
        ('conf="RejectedSignOff"', False),
        ('conf="Translated"', True),
    ],
)
def test_trados_levels(read, level, is_read):
    mark = '<g id="1"><mrk mtype="seg" mid="3_x0020_a">{}</mrk></g>'.format
    body = f"<source>e</source><seg-source>{mark('e')}</seg-source><target>{mark('f')}</target>"
    text = unit(f'{body}<sdl:seg-defs><sdl:seg id="3 a" {level}/></sdl:seg-defs>')
    assert read("a.sdlxliff", text) == AB + [("e", "f")] * is_read


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        (
            '<g id="8">e</g> f<x id="9"/>',
            '<x id="9"/>g <g id="8">h</g>',
            ("<g1>e</g1> f<x2/>", "<x2/>g <g1>h</g1>"),
        ),
        ('<bx id="1" rid="r"/>e<ex id="2" rid="r"/>', "f", ("<g1>e</g1>", "f")),
        ('<sc id="1"/>e<ec startRef="1"/><ph subType="xlf:lb"/>f', "g", ("<g1>e</g1>\nf", "g")),
        ('<it id="1" pos="open">&lt;b></it>e <ph>&lt;img></ph>', "f", ("<x1/>e <x2/>", "f")),
        ('e<ph>&lt;BR></ph>f<x equiv-text="&#9;"/>g', "h", ("e\nf\tg", "h")),
        ('<mrk mtype="term">e</mrk> <mrk mtype="protected">f</mrk>', "g", ("e <x1/>", "g")),
        ("e", '<mrk mtype="x-mq-tc" mq:tctype="del">f</mrk>g<!-- h -->i', ("e", "gi")),
        ("&lt;g1> &amp;amp; <g>e</g>", "<![CDATA[<b>]]>", ("<g1> &amp; <g2>e</g2>", "<b>")),
    ],
)
def test_inline_codes(read, source, target, expected):
    assert read("a.xlf", unit(f"<source>{source}</source><target>{target}</target>"))[1] == expected


def test_codes_reach_training_as_tags_and_codes(read):
    segment = '<bpt i="5" x="5">[</bpt>a<ept i="5">]</ept> b <ph x="6"/> c <ph>%s</ph>'
    [(source, _)] = read("a.tmx", tmx({"en": segment, "fr": "d"}))
    found = [(token.kind.name, token.partner is not None) for token in find_literals(source)]
    assert found == [("TAG", True), ("TAG", True), ("CODE", False), ("CODE", False)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1251", "shift_jis"])
def test_stated_encodings_outrank_the_option(read, encoding):
    stated, pair = encoding.removesuffix("-sig"), ("a", "Ыы")  # in Shift JIS, with an ASCII byte
    memory = tmx({"en": "a", "ru": "Ыы"}, prologue=f'<?xml version="1.0" encoding="{stated}"?>')
    header = f'msgid ""\nmsgstr "Content-Type: text/plain; charset={stated}\\n"\n'
    for name, text in {"a.tmx": memory, "a.po": header + 'msgid "a"\nmsgstr "Ыы"'}.items():
        assert read(name, text.encode(encoding), encoding="latin-1") == [pair]


def test_a_catalogue_that_states_no_encoding_takes_the_option(read):
    data = b'msgid "\\351"\nmsgstr "\xe9"'
    assert read("a.po", data, encoding="latin-1") == [("é", "é")]
    with pytest.raises(DsmtError, match=r"a\.po, line 2.*--encoding"):
        read("a.po", data)


def test_control_characters_wherever_a_block_ends(read):
    units = [{"en": "a&#x1E;" * 7000 + "\v&#11;&#38;", "fr": "b"}] * 12
    for encoding in ("utf-8", "utf-16"):
        assert read("a.tmx", tmx(*units).encode(encoding)) == [("a " * 7000 + "  &", "b")] * 12


def test_what_gettext_allows(read):
    text = '#comment\n#,fuzzy\n#~ msgid "e"\n#~ msgstr "f"\n\ndomain "x"\nmsgid"\\\\101\\x9\\a"\n'
    text += 'msgstr\n"b\u2028c"\n# the end'
    assert read("a.po", text) == [("\\101\t\a", "b\u2028c")]


def test_a_unit_past_the_limit_is_refused(read):
    with pytest.raises(DsmtError, match="16 MB"):
        read("a.tmx", tmx({"en": "<ph>" + "a" * 9_000_000 + "</ph>", "fr": "b " * 4_500_000}))


def test_entities_neither_read_files_nor_multiply(read, tmp_path):
    (tmp_path / "private").write_text("private")
    outside = f'<!ENTITY e9 SYSTEM "{(tmp_path / "private").as_uri()}">'
    nested = '<!ENTITY e0 "x">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 9}">' for n in range(9))
    for entities in (outside, nested):
        with pytest.raises(DsmtError, match="well-formed"):
            read("a.tmx", tmx({"en": "&e9;", "fr": "b"}, prologue=f"<!DOCTYPE tmx [{entities}]>"))
    usual = '<!DOCTYPE tmx SYSTEM "tmx14.dtd">'
    assert read("a.tmx", tmx({"en": "a b", "fr": "c d"}, prologue=usual)) == AB


def test_damaged_files_give_pairs_or_a_message(read):
    samples = {"a.po": PO + PLURAL, "a.xlf": XLIFF1, "a.tmx": tmx({"en": "a", "fr": "b"})}
    check_damaged_files(read, samples)


def test_a_real_memory(shared):
    tico = list(read_pairs(shared / "corpora/tico19/en-fr.tmx.gz"))
    assert len(tico) == 3071
    assert tico[2] == ("and along with a fever", "et surtout si vous avez de la fièvre")


def test_a_language_and_its_regional_form_are_two(read):
    memory = tmx({"pt": "a b", "pt-BR": "c d"}, {"pt": "alone"})
    assert list(filter(all, read("a.tmx", memory, languages="pt-BR,pt"))) == [("c d", "a b")]
    assert order_of(("pt", "pt-BR"), ("pt-BR", "pt")) == -1
