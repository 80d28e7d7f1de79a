"""Filling in PO and XLIFF, with a table in the place of a translator."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from dsmt.core.errors import DsmtError
from dsmt.core.progress import log
from dsmt.formats import documents
from dsmt.formats.bitext import read_pairs
from dsmt.formats.po import translate_po
from dsmt.formats.xliff import translate_xliff

CASES = Path(__file__).with_name("memories")
REVIEW = 'state="needs-review-translation" state-qualifier="mt-suggestion"'
RUSSIAN = "nplurals=3; plural=n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 ? 1 : 2;"


def translator(memory=None):
    """It puts words of two letters or more in capitals, unless the line is in its `memory`."""

    def translate(line):
        if line in (memory or {}):
            return SimpleNamespace(text=memory[line], from_memory=True)
        text = re.sub(r"[a-z]{2,}", lambda word: word[0].upper(), line)
        return SimpleNamespace(text=text, from_memory=False)

    return lambda lines: map(translate, lines)


def po(text, memory=None, **options):
    return translate_po(text.encode(), translator(memory), "a.po", **options).decode()


def xliff(text, memory=None, **options):
    return translate_xliff(text.encode(), translator(memory), "a.xlf", **options).decode()


def header(*fields):
    return 'msgid ""\nmsgstr ""\n' + "".join(f'"{field}\\n"\n' for field in fields) + "\n"


def one_unit(body, attributes=""):
    return f"<xliff><file><body><trans-unit{attributes}>{body}</trans-unit></body></file></xliff>"


def target_of(source, memory=None):
    result = xliff(one_unit(f"<source>{source}</source>"), memory)
    return re.search(r"<target[^>]*>(.*)</target>", result, re.DOTALL)[1]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_catalogue_changes_only_where_it_is_empty(end):
    kept = (
        '#odd\nmsgid  "done"\nmsgstr "f"\n  "ertig"\n\n\n#, fuzzy\nmsgid "old"\nmsgstr "alt"\n\n'
        '#~ msgid "gone"\n#~ msgstr ""\n\n'
    )
    text = (
        '#: a.c:1\n#, c-format\nmsgid "open \\"%s\\"\\n"\nmsgstr ""\n""\n\n'
        '#. A note\n#| msgid "y"\nmsgctxt "c"\nmsgid "yes"\nmsgstr ""\n# the end'
    )
    expected = (
        '#: a.c:1\n#, fuzzy, c-format\nmsgid "open \\"%s\\"\\n"\nmsgstr "OPEN \\"%s\\"\\n"\n\n'
        "# dsmt: from the translation memory\n"
        '#. A note\n#, fuzzy\n#| msgid "y"\nmsgctxt "c"\nmsgid "yes"\nmsgstr "ja"\n# the end'
    )
    text, expected = ((kept + each).replace("\n", end) for each in (text, expected))
    assert po(text, {"yes": "ja"}) == expected
    assert po(expected) == expected


@pytest.mark.parametrize(
    ("rule", "singular", "first", "expected"),
    [
        ("nplurals=2; plural=n != 1;", "one cat", "", ["ONE CAT", "%d CATS"]),
        ("nplurals=2; plural=n != 1;", "one cat", "mine", ["mine", "%d CATS"]),
        ("nplurals=1; plural=0;", "%d cat", "", ["%d CATS"]),
        ("nplurals=3; plural=n<2 ? n : 2;", "one cat", "", ["%d CATS", "ONE CAT", "%d CATS"]),
        (RUSSIAN, "%d cat", "", ["%d CAT", "%d CATS", "%d CATS"]),
        (RUSSIAN, "one cat", "", ["%d CATS"] * 3),  # the first form also serves 21
        ("nplurals=INTEGER; plural=EXPRESSION;", "one cat", "", ["ONE CAT", "%d CATS"]),
    ],
)
def test_every_plural_form_is_filled(rule, singular, first, expected):
    entry = f'#, c-format\nmsgid "{singular}"\nmsgid_plural "%d cats"\n'
    result = po(header(f"Plural-Forms: {rule}") + entry + f'msgstr[0] "{first}"\nmsgstr[1] ""\n')
    forms = re.findall(r'msgstr\[(\d)\] "(.*)"', result)
    assert forms == [(str(form), text) for form, text in enumerate(expected)]


@pytest.mark.parametrize(
    ("flag", "source", "stored", "expected"),
    [
        ("c-format", "%s has %d", "%2$d hat %1$s", "%2$d hat %1$s"),
        ("c-format", "%s has %d", "%d hat %s", "%s HAS %d"),
        ("c-format", "all", "100%", "100"),
        ("no-c-format", "all", "100%", "100%"),
        ("python-format", "%(a)s or %(b)s", "%(b)s oder %(a)s", "%(b)s oder %(a)s"),
        ("python-brace-format", "hi {n}", "hallo {name}", "HI {n}"),
        ("scheme-format", "open ~a in ~s", "~ein in ~s", "OPEN ~a IN ~s"),
        ("scheme-format", "open ~a", "~an", "OPEN ~a"),
        ("lisp-format", "~a in ~10,'0d~%", "~10,'0d ~a~%", "~a IN ~10,'0d~%"),
        ("lisp-format", "open ~:a", "~:a auf", "~:a auf"),
        ("java-format", "no '{' in {0}", "l'{ {0}", "NO '{' IN {0}"),
        ("qt-format", "hi %1", "hallo", "HI %1"),
    ],
)
def test_a_stored_translation_must_fit_the_format(flag, source, stored, expected):
    result = po(f'#, {flag}\nmsgid "{source}"\nmsgstr ""\n', {source: stored})
    assert result.endswith(f'msgstr "{expected}"\n')
    assert ("memory" in result) == (expected == stored)


def pairs_of(text, path):
    path.write_text(text, "utf-8")
    return list(read_pairs(path))


def test_java_doubles_apostrophes_only_in_the_file(tmp_path):
    entry = '#, java-format\nmsgid "{}"\nmsgstr "{}"\n'.format
    source, target, pair = "Can''t ''{0}''", "l''a ''{0}''", ("Can't '{0}'", "l'a '{0}'")
    assert pairs_of(entry(source, target), tmp_path / "a.po") == [pair]
    assert po(entry(source, ""), dict([pair])).endswith(f'msgstr "{target}"\n')


def test_a_catalogue_keeps_its_encoding_while_that_will_do():
    text = header("Content-Type: text/plain; charset=ISO-8859-1") + 'msgid "\\351"\nmsgstr ""\n'
    assert translate_po(text.encode(), translator({"é": "ü"}), "").endswith(b'msgstr "\xfc"\n')
    result = po(text, {"é": "ы"})
    assert "charset=UTF-8" in result
    assert result.endswith('msgid "é"\nmsgstr "ы"\n')


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_is_kept(encoding):
    catalogue, unit = 'msgid "aa"\nmsgstr ""\n', one_unit("<source>aa</source>")
    for fill_in, text, expected in (
        (translate_po, catalogue, po(catalogue)),
        (translate_xliff, unit, xliff(unit)),
    ):
        result = fill_in(f"\ufeff{text}".encode(encoding), translator(), "")
        assert result == f"\ufeff{expected}".encode(encoding)


def test_a_template_gets_a_charset_and_a_language():
    text = (
        header("Language: ", "Content-Type: text/plain; charset=CHARSET") + 'msgid "a"\nmsgstr ""'
    )
    expected = header("Language: de", "Content-Type: text/plain; charset=UTF-8")
    assert po(text, language="de").startswith(expected)
    with pytest.raises(DsmtError, match="asks for de, but --target-language is fr"):
        po(expected, language="fr")


@pytest.mark.parametrize(("end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16")])
def test_xliff_changes_only_where_it_is_untranslated(end, encoding):
    text = f"""<?xml version='1.0' encoding='{encoding}'?>
<!-- <trans-unit> -->
<xliff xmlns='urn:oasis:names:tc:xliff:document:1.2'><file  target-language='de'><body>
  <trans-unit id='1'><source>it&apos;s&#x1E;</source><target>es<x  id='1' /></target></trans-unit>
  <group translate="no"><trans-unit><source>name</source></trans-unit></group>
  <trans-unit approved="yes"><source>void</source><target></target></trans-unit>
  <trans-unit><source>new</source><target state="new">by hand</target></trans-unit>
  <trans-unit id='2'>
    <source xml:space="preserve">&quot;go&quot; </source>ADDED
    <note></note>
  </trans-unit>
  <trans-unit><source>copy</source>CHANGED</trans-unit>
</body></file></xliff>
"""

    def version(added, changed):
        filled = text.replace("ADDED", added).replace("CHANGED", changed)
        return filled.replace("\n", end).encode(encoding)

    source = version("", '<target state="needs-translation">copy</target>')
    assert translate_xliff(source, translator({"copy": "Kopie"}), "") == version(
        f'\n    <target xml:space="preserve" {REVIEW}>"GO" </target>',
        '<target state="needs-review-translation" state-qualifier="leveraged-tm">Kopie</target>',
    )


@pytest.mark.parametrize(
    ("source", "line", "translation", "expected"),
    [
        (
            'a <g id="7">red<x id="8"/></g> car',
            "a <g1>red<x2/></g1> car",
            "une auto <g1><x2/>rouge</g1>",
            'une auto <g id="7"><x id="8"/>rouge</g>',
        ),
        (
            '<bpt id="1">&lt;b&gt;</bpt>hi<ept id="1">&lt;/b&gt;</ept> <ph id="2">%s</ph> %s',
            "<g1>hi</g1> %s %s",
            "%s %s <g1>du</g1>",
            '<ph id="2">%s</ph> %s <bpt id="1">&lt;b&gt;</bpt>du<ept id="1">&lt;/b&gt;</ept>',
        ),
        ('a\nb<x ctype="lb"/>c', "a\nb\nc", "d\ne\nf", 'd\ne<x ctype="lb"/>f'),
        (
            'a <mrk mtype="protected">it</mrk>',
            "a <x1/>",
            "<x1/> b",
            '<mrk mtype="protected">it</mrk> b',
        ),
        (
            '<sm id="1" translate="no"/>it<em startRef="1"/> a',
            "<g1><x2/></g1> a",
            "b <g1><x2/></g1>",
            'b <sm id="1" translate="no"/>it<em startRef="1"/>',
        ),
        (
            "&lt;b&gt;&amp;&lt;x1/&gt;<x/>",
            "<b>&<x1/><x2/>",
            "<x2/><i>&\1<x1/>",
            "<x/>&lt;i&gt;&amp; &lt;x1/&gt;",
        ),
    ],
)
def test_codes_move_with_the_translation_and_text_stays_text(source, line, translation, expected):
    assert target_of(source, {line: translation}) == expected


@pytest.mark.parametrize(
    "stored",
    [
        "no codes",
        "<g1><g2>a</g2></g1><x3/><x4/><x4/>",
        "<g1><g2>a</g2></g1><x3/><x4/><x5/>",
        "<g1><g2>a</g1></g2><x3/><x4/>",
        "</g1><g2>a</g2><g1><x3/><x4/>",
        "<g1><g2>a</g2></g1><x4/><x3/>",
    ],
)
def test_a_stored_translation_with_other_codes_is_not_used(stored):
    source = '<g id="1">aa <g id="2">bb</g></g> cc<ph canReorder="firstNo"/><ph canReorder="no"/>'
    memory = {"<g1>aa <g2>bb</g2></g1> cc<x3/><x4/>": stored, "bb": "<g1>BB</g1>"}
    result = xliff(one_unit(f"<source>{source}</source>"), memory)
    expected = source.replace("aa", "AA").replace("bb", "BB").replace("cc", "CC")
    assert f"<target {REVIEW}>{expected}</target>" in result


def test_only_the_empty_segment_of_a_unit_is_filled():
    text = (CASES / "states-1.2.xlf").read_text("utf-8")
    expected = text.replace('mid="2"/>', 'mid="2">THE DOG RAN OFF.</mrk>')
    assert xliff(text) == expected.replace("<target><mrk", f"<target {REVIEW}><mrk")


def test_trados_keeps_states_for_each_segment():
    def document(target, *states):
        definitions = "".join(f'<s:seg id="{n}"{state}/>' for n, state in enumerate(states, 1))
        body = f"<source>x</source><seg-source>{marks('aa', 'bb', 'cc')}</seg-source>{target}"
        namespace = ' xmlns:s="http://sdl.com/FileTypes/SdlXliff/1.0"'
        return one_unit(f"{body}<s:seg-defs>{definitions}</s:seg-defs>", namespace)

    def marks(*texts):
        each = (f'<mrk mtype="seg" mid="{n}">{text}</mrk>' for n, text in enumerate(texts, 1))
        return f'<g id="1">{" ".join(each)}</g>'.replace("></mrk>", "/>")

    assert xliff(document("", "", "", ' locked="true"'), {"bb": "stored"}) == document(
        f"<target>{marks('AA', 'stored', '')}</target>",
        ' conf="Draft" origin="mt" origin-system="dsmt"',
        ' conf="Draft" origin="tm" percent="100" origin-system="dsmt"',
        ' locked="true"',
    )


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ('<x id="START_B" equiv-text="&lt;b&gt;"/>', '<x id="CLOSE_B" equiv-text="&lt;/b&gt;"/>'),
        ('<x id="START_TAG_SPAN_1"/>', '<x id="CLOSE_TAG_SPAN"/>'),
        ('<ph id="1">&lt;a href="/"&gt;</ph>', '<ph id="2">&lt;/a&gt;</ph>'),
    ],
)
def test_lone_codes_that_open_and_close_are_a_pair(opening, closing):
    memory = {"<g1>a <g2>b</g2></g1> c<x3/>": "<x3/>d <g1><g2>e</g2> f</g1>"}
    result = target_of(f"{opening}a {opening}b{closing}{closing} c{opening}", memory)
    assert result == f"{opening}d {opening}{opening}e{closing} f{closing}"


MEMOQ, PHRASE = ' xmlns:m="MQXliff"', ' xmlns:m="http://www.memsource.com/mxlf/2.0"'
TRADOS = ' xmlns:s="http://sdl.com/FileTypes/SdlXliff/1.0"'


@pytest.mark.parametrize(
    ("attributes", "is_filled", "is_read"),
    [
        (f'{MEMOQ} m:status="NotStarted"', True, False),
        (f'{MEMOQ} m:status="NotStarted" m:locked="locked"', False, False),
        (f'{MEMOQ} m:status="PreTranslated" m:percent="70"', True, False),
        (f'{MEMOQ} m:status="PreTranslated" m:percent="101"', True, True),
        (f'{MEMOQ} m:status="ManuallyConfirmed" m:percent="70"', False, True),
        (f'{PHRASE} m:confirmed="0" m:locked="false"', True, False),
        (f'{PHRASE} m:confirmed="0" m:locked="true"', False, False),
        (f'{PHRASE} m:confirmed="1"', False, True),
    ],
)
def test_the_states_of_memoq_and_phrase(attributes, is_filled, is_read, tmp_path):
    result = xliff(one_unit("<source>aa</source><target/>", attributes))
    assert (">AA<" in result) == is_filled
    assert not (is_filled and "NotStarted" in result)
    done = "<trans-unit><source>c</source><target>d</target></trans-unit></body>"
    written = one_unit("<source>aa</source><target>bb</target>", attributes)
    for text, pairs in ((result, []), (written, [("aa", "bb")] * is_read)):
        assert pairs_of(text.replace("</body>", done), tmp_path / "a.xlf") == [*pairs, ("c", "d")]


def test_phrase_spells_codes_as_text(tmp_path):
    source, target = "{1&gt;a {b&gt;b&lt;b}&lt;1}{2}", "{2}{1&gt;{b&gt;c&lt;b} d&lt;1}"
    pair = "<g1>a <g2>b</g2></g1><x3/>", "<x3/><g1><g2>c</g2> d</g1>"
    unit = one_unit(f"<source>{source}</source><target>{target}</target>", PHRASE)
    assert pairs_of(unit, tmp_path / "a.xlf") == [pair]
    assert f">{target}</target>" in xliff(unit.replace(target, ""), dict([pair]))


def test_a_trados_header_defines_the_breaks_of_its_file(tmp_path):
    tag = '<s:tag id="9"><s:ph name="br">&lt;br&gt;</s:ph></s:tag>'
    unit = '<trans-unit><source>a<x id="9"/>b</source><target>c<x id="9"/>d</target></trans-unit>'
    first = f"<file><header><s:tag-defs>{tag}</s:tag-defs></header>{unit}</file>"
    text = f"<xliff{TRADOS}>{first}<file>{unit}</file></xliff>"
    pairs = [("a\nb", "c\nd"), ("a<x1/>b", "c<x1/>d")]
    assert pairs_of(text, tmp_path / "a.xlf") == pairs
    assert xliff(text.replace('c<x id="9"/>d', ""), dict(pairs)).count('c<x id="9"/>d') == 2


def test_a_source_that_trados_copied_is_filled():
    mark = '<mrk mtype="seg" mid="1">aa</mrk>'
    state = '<s:seg-defs><s:seg id="1" conf="Draft" origin="source"/></s:seg-defs>'
    text = one_unit(f"<seg-source>{mark}</seg-source><target>{mark}</target>{state}", TRADOS)
    assert ">AA</mrk></target>" in xliff(text)


@pytest.mark.parametrize(
    ("target", "count"), [(">aa", 1), (">bb", 0), (' state="translated">aa', 0)]
)
def test_a_copy_without_a_state_is_left_with_a_warning(target, count, monkeypatch):
    monkeypatch.setattr(log, "warning", (warnings := []).append)
    text = one_unit(f"<source>aa</source><target{target}</target>")
    assert xliff(text) == text
    assert ["kept 1 " in each for each in warnings] == [True] * count


def test_version_2_is_marked_and_needs_its_target_language():
    text = "<xliff><file><unit><segment><source>aa</source></segment></unit></file></xliff>"
    with pytest.raises(DsmtError, match="--target-language"):
        xliff(text)
    assert xliff(text, language="de") == (
        '<xliff trgLang="de"><file><unit><segment state="translated" subState="dsmt:mt">'
        "<source>aa</source><target>AA</target></segment></unit></file></xliff>"
    )
    assert 'subState="dsmt:tm"' in xliff(text, {"aa": "b"}, language="de")


def test_only_the_files_of_one_language_are_filled():
    file = '<file target-language="{}"><trans-unit><source>aa</source></trans-unit></file>'.format
    text = f"<xliff>{file('de-AT')}{file('fr')}</xliff>"
    with pytest.raises(DsmtError, match=r"de-AT, fr.*--target-language"):
        xliff(text)
    assert xliff(text, language="de").endswith(
        f"AA</target></trans-unit></file>{file('fr')}</xliff>"
    )


@pytest.mark.parametrize("name", ["states-2.0.xlf", "six-plurals.po"])
def test_machine_output_is_not_read_as_training_text(name, tmp_path):
    source, output = tmp_path / name, tmp_path / f"filled-{name}"
    added = b'\nmsgid "new"\nmsgstr ""\n' * name.endswith("po")
    source.write_bytes((CASES / name).read_bytes() + added)
    kind = documents.format_of(name, None)
    output.write_bytes(documents.translate_document(source, kind, translator()))
    assert output.read_bytes() != source.read_bytes()
    assert list(read_pairs(output)) == list(read_pairs(source))


def test_an_external_entity_is_never_read(tmp_path):
    (private := tmp_path / "private").write_text("private")
    (types := tmp_path / "a.dtd").write_text('<!ENTITY e "private">')
    body = one_unit("<source>&e;</source>")
    for doctype in (
        f'[<!ENTITY e SYSTEM "{private.as_uri()}">]',
        f'SYSTEM "{types.as_uri()}"',
        f'[<!ENTITY % p SYSTEM "{types.as_uri()}"> %p;]',
    ):
        with pytest.raises(DsmtError, match="well-formed"):
            xliff(f"<!DOCTYPE xliff {doctype}>{body}")
    assert ">OWN</target>" in xliff(f'<!DOCTYPE xliff [<!ENTITY e "own">]>{body}')


def test_limits(monkeypatch):
    with pytest.raises(DsmtError, match=r"a\.xlf, line 1.*100,000"):
        target_of("a" * 100_001)
    with pytest.raises(DsmtError, match=r"a\.po, line 1.*100,000"):
        po(f'msgid "{"a" * 100_001}"\nmsgstr ""')
    with pytest.raises(DsmtError, match="well-formed"):
        target_of("<g>" * 300 + "</g>" * 300)
    monkeypatch.setattr(documents, "MAX_DOCUMENT_BYTES", 100)
    with pytest.raises(DsmtError, match="at most"):
        documents.translate_document(CASES / "latin1.po", "po", translator())
