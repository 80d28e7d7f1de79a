import random

import pytest

from dsmt.core.errors import DsmtError
from dsmt.formats.bitext import read_pairs
from dsmt.formats.input_settings import InputSettings

AB = [("a b", "c d")]


def tmx(*units, source="en", prologue=""):
    variant = '<tuv xml:lang="{}"><seg>{}</seg></tuv>'.format
    body = "".join(f"<tu>{''.join(variant(*v) for v in unit.items())}</tu>" for unit in units)
    return f'{prologue}<tmx><header srclang="{source}"/><body>{body}</body></tmx>'


XLIFF1 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file source-language="en" target-language="fr"><body><group>
<trans-unit><source>a <g>b</g><x/></source><target>c<ph>%1</ph> d</target>
  <alt-trans><target>other</target></alt-trans></trans-unit>
<trans-unit><source>e</source></trans-unit>
<trans-unit><source>f</source><target state="needs-translation">f</target></trans-unit>
</group></body></file></xliff>"""
XLIFF2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en-US" trgLang="fr"><file>
<unit><segment><source>a <pc>b</pc></source><target>c d</target></segment></unit></file></xliff>"""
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
            tmx({"fr-FR": "c d", "EN-us": "a <bpt>[</bpt><hi>b</hi>"}, {"EN-us": "e"}),
            {},
            AB,
        ),
        ("a.tmx", tmx({"en": "e", "de": "a b", "fr": "c d"}), {"languages": "de,fr"}, AB),
        ("a.tmx", tmx({"en": "a b", "fr": "c d"}).encode("utf-16"), {}, AB),
        ("a.xlf", XLIFF1, {}, AB),
        ("a.xliff", XLIFF2, {}, AB),
        ("a.xliff", XLIFF2, {"languages": "fr,en"}, [AB[0][::-1]]),
        ("a.po", PO, {}, AB),
        ("a.po", PO, {"languages": "fr,en"}, [AB[0][::-1]]),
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
        ("a.po", "msgstr oops\n", {}, "PO file"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(read, name, text, settings, message):
    with pytest.raises(DsmtError, match=f"{name}.*{message}"):
        read(name, text, **settings)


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
    draw = random.Random(0)
    samples = {"a.po": PO + PLURAL, "a.xlf": XLIFF1, "a.tmx": tmx({"en": "a", "fr": "b"})}
    for name, text in list(samples.items()) * 60:
        start = draw.randrange(len(text))
        text = text[:start] + draw.choice('"\n\t\r,<[#\\ ') + text[start + draw.randrange(9) :]
        try:
            assert all("\n" not in source + target for source, target in read(name, text))
        except DsmtError as error:
            assert name in str(error)


def test_a_real_memory(shared):
    tico = list(read_pairs(shared / "corpora/tico19/en-fr.tmx.gz"))
    assert len(tico) == 3071
    assert tico[2] == ("and along with a fever", "et surtout si vous avez de la fièvre")
