"""HTML pages: what reaches the translator, and what comes out."""

import codecs
import random
import re
from typing import NamedTuple

import lxml.html
import pytest

from dsmt.core.errors import DsmtError
from dsmt.formats.html import MAX_PAGE_SIZE, translate_html


class Filled(NamedTuple):
    text: str
    from_memory: bool = False


def by(change):
    return lambda texts: [Filled(change(text)) for text in texts]


def shout(text):
    return re.sub(r"(</?(?:g|x|br)\b[^<>]*>)|[^<]+", lambda m: m[1] or m[0].upper(), text)


def translated(page, change=shout, **options):
    return translate_html(page.encode(), by(change), **options).decode()


def texts_of(page):
    seen = []
    assert translated(page, lambda text: seen.append(text) or text) == page
    return seen


@pytest.mark.parametrize(
    ("page", "texts"),
    [
        ("<p>\r\n  One\r\n  two\t</p>", ["One two"]),
        ("caf&eacute; &#8217; &lt;b&gt; AT&T", ["café ’ <b> AT&T"]),
        ("A <a href=x>b <i>c</i></a>.", ['A <g id="1">b <g id="2">c</g></g>.']),
        ("<li><a href=x> <img src=y> <b>Home</b></a>", ["Home"]),
        ("<code>ls <b>-l</b></code> lists<br>files", ['<x id="1"/> lists<br id="2"/>files']),
        ("Use <svg><g><path/></g></svg> or <!-- c --> it", ['Use <x id="1"/> or <x id="2"/> it']),
        (
            "<i> </i><b><br>One</b> <u>two</u><i> </i>",
            ['<g id="1"><br id="2"/>One</g> <g id="3">two</g>'],
        ),
        ("<img alt='a\n  b' title='c\nd'>Get &product;", ["a b", "c\nd", 'Get <x id="1"/>']),
        ("<a>Home</a> | <b><a>About <i>us</i></a></b>", ["Home", 'About <g id="1">us</g>']),
        ("<label>I take the <a>terms</a></label>", ['I take the <g id="1">terms</g>']),
        ("<b>one <i>two</b> three</i>", ["one", "two", "three"]),
        ("An un<wbr>kn<WBR/>own a/<wbr>b", ['An unknown a/<x id="1"/>b']),
        ("---\r\ntitle: a <!-- b\r\n---\r\nOne<p>---\ntwo\n---", ["One", "--- two ---"]),
        ("<a>one<div>two</div></a>", ["one", "two"]),
        ("<title>a <b> c</title><textarea>d\n  e</textarea>", ["a <b> c", "d\n  e"]),
        ("<pre>ls -l</pre><pre translate=yes>one\n\ttwo</pre>", ["one\n\ttwo"]),
        ("<script>a<b; '<p>c'</script><style>p {}</style><td>1.5", []),
        ("<svg><style>a{}</style><text>Sales</text></svg><math><mi>x</mi></math>", ["Sales"]),
        ("{% if a > b %}Hi {{ name }}!{% endif %}<?php $a->b ?>", ['Hi <x id="1"/>!']),
        ("<!-->one<![if x]>two<![endif]><![odd]>three<a hr", ["one", "two", "three"]),
    ],
)
def test_the_translator_gets_whole_sentences_in_plain_text(page, texts):
    assert texts_of(page) == texts


@pytest.mark.parametrize(
    "page",
    [
        "<div translate=NO title=no>no<p>no<p><b translate=yes title=yes>yes</b></div>yes",
        "<p translate=no>no<p>yes",
        "<ul><li translate=no>no<ul><li>no</ul>no<li>yes</ul>",
        "<table><tr translate=no><td>no</div><td>no<tr><td class='a notranslate'>no<td>yes</table>",
        "<select><option translate=no>no<option label=yes value=no>yes</select>",
        "<img translate=no alt=no>yes<p translate=no>no<b translate>no</b>",
        "<body translate=yes><code title=yes>no</code><script translate=yes>no</script>",
        "<input type=Submit value=yes><input value=no placeholder=yes aria-label=yes name=no>",
        "<meta content=yes name=description><meta name=viewport content=no><th abbr=yes>",
        "<p><i class='a material-icons-round' title=yes>no</i><p class=material-symbols>no",
        "<a download=no>yes</a><p lang=fr>yes",
        "<html lang=en><p lang=EN-gb>yes<div lang=fr title=no>no<p>no<p lang=en>yes</div>yes",
        "<html lang=en><p lang=fr translate=yes>yes<p lang=''>yes<p xml:lang=fr>no",
        "<iframe srcdoc='&lt;p id=no&gt;yes'>no</iframe>",
    ],
)
def test_only_what_people_read_is_translated(page):
    assert texts_of(page) == ["yes"] * len(re.findall("(?<!translate=)yes", page))


def test_all_else_is_copied():
    page = "<!doctype html>\r\n<!-- c --><P CLASS = a title='{}'\r\n>{}<IMG alt={} src=x>\r\n<p>{}"
    source = page.format("it", "one", "two", "a &lt;b&gt; &amp;lt;")
    assert translated(source) == page.format("IT", "ONE", '"TWO"', "A &lt;B&gt; &amp;LT;")


def test_front_matter_is_copied_and_a_word_is_translated_whole():
    assert translated("---\na: b\n---\nun<wbr>known") == "---\na: b\n---\nUNKNOWN"


def test_tags_move_with_their_translated_attributes():
    memory = {
        'A <g id="1">red</g> <g id="2">car</g>': 'Une <g id="2">auto</g> <g id="1">rouge</g>',
        "tip": "l'aide",
    }
    result = translated("A <b title='tip'>red</b> <i>car</i>", memory.get)
    assert result == "Une <i>auto</i> <b title='l&#x27;aide'>rouge</b>"


@pytest.mark.parametrize(
    "stored",
    [
        "none",
        '<g id="1">a<g id="2">b</g></g>',
        '<g id="1">a</g><g id="1">b</g><g id="2">c</g>',
        '</g><g id="1">a</g><g id="2">b',
        '<g id="1">a</g><g id="3">b</g>',
    ],
)
def test_a_translation_with_other_tags_gives_way_to_that_of_the_parts(stored):
    result = translated("See <a>this</a> or <a>that</a>.", lambda t: stored if "<" in t else "X")
    assert result == "X <a>X</a> X <a>X</a>."


def test_text_that_looks_like_a_stand_in_stays_text():
    assert translated("a <b>b &lt;/g&gt;</b>") == "A <b>B &lt;/g&gt;</b>"


def test_a_translation_neither_starts_nor_breaks_template_code():
    assert translated("a &#123;&#123; b }} {{ c }}") == "A &#123;{ B }} {{ c }}"
    assert translated("{# a <hr> #}") == "{# A <hr> #}"


def test_an_embedded_page_stays_within_its_attribute():
    result = translated('<iframe srcdoc="<p>a"></iframe>', lambda text: '"<b>')
    assert result == '<iframe srcdoc="&lt;p&gt;&quot;&amp;lt;b&amp;gt;"></iframe>'


def test_a_blank_translation_erases_nothing():
    assert translated("<a>Home</a>", lambda text: " ") == "<a>Home</a>"


@pytest.mark.parametrize(
    ("head", "codec", "option", "expected"),
    [
        ("<meta charset=utf-8>", "utf-8", None, "é’ж"),
        ("<!-- <meta charset=koi8-r> --><meta charset='ISO-8859-1'>", "cp1252", None, "é’&#1078;"),
        ("<meta http-equiv=a content='text/html; charset=latin1'>", "cp1252", None, "é’&#1078;"),
        ("<?xml version='1.0' encoding='windows-1252'?>", "cp1252", None, "é’&#1078;"),
        ("<meta charset=x-user-defined>", "cp1252", None, "é’&#1078;"),
        ("<meta charset=utf-16>", "utf-8", None, "é’ж"),
        ("<meta charset=utf-8>", "utf-8", "cp1252", "é’ж"),
        ("", "cp1252", "cp1252", "é’&#1078;"),
        ("\ufeff<meta charset=latin1>", "utf-16-be", None, "é’ж"),
        ("\ufeff", "utf-8", None, "é’ж"),
        ("", "utf-8", None, "é’ж"),
    ],
)
def test_the_encoding_is_kept(head, codec, option, expected):
    result = translate_html(f"{head}é’".encode(codec), by({"é’": "é’ж"}.get), option or "utf-8")
    assert result == (head + expected).encode(codec)


def test_a_page_in_ascii_that_states_no_encoding_stays_in_ascii():
    assert translated("<p>summer", lambda text: "été") == "<p>&#233;t&#233;"


def test_the_language_is_labelled():
    page = '<html lang="{}"><p lang="{}"><q lang=fr></q><q lang=en translate=no>'
    assert translated(page.format("en", "EN-us"), language="pt_BR") == page.format("pt-BR", "pt-BR")
    assert translated("<HTML><q lang=fr>", language="de") == '<HTML lang="de"><q lang=fr>'


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"caf\xe9", "not in utf-8.*--encoding"),
        (b"<meta charset=utf-8>caf\xe9", "not in utf-8. Correct its <meta charset>"),
        (codecs.BOM_UTF16_LE + b"a", "not in utf-16"),
        ("<p>a".encode("utf-16-le"), "null bytes"),
        (b"<p>a\n<!-- b <p>c", "Line 2.*never closed"),
        (b"<a b='" * 50_001, "never closed"),
        (b"&#" + b"1" * 5000, "character reference"),
        (b" " * (MAX_PAGE_SIZE + 1), "at most"),
    ],
    ids=range(8),
)
def test_bad_input_is_refused(data, message):
    with pytest.raises(DsmtError, match=message):
        translate_html(data, by(shout))


def test_deep_nesting():
    page = "<div>" * 5000 + "<b>{0} " * 5000 + "</b>" * 5000
    assert translated(page.format("a")) == page.format("A")


def structure(page):
    root = lxml.html.document_fromstring(f"<body><hr>{page}")
    return [(each.tag, each.keys(), len(each)) for each in root.iter()]


def test_no_translation_changes_the_structure_of_random_pages():
    parts = "<p>|</p>|<b>|</b>|<a title=t>|</a>|<img alt='a b'>|<br>|<code>|</code>|<li>|<!--c-->"
    parts += "|word| |< |&lt;i&gt;|&amp|<i translate=no>|</i>|<textarea>t</textarea>|{{ a }}"
    junk = ["<script>", "</textarea>", "' onclick='", '" id="', "<!--", "</g>", '<x id="1"/>', "&"]
    rng, changed = random.Random(0), 0
    for _ in range(500):
        page = "".join(rng.choices(parts.split("|"), k=20))
        result = translated(page, lambda text: rng.choice([text, ""]) + rng.choice(junk))
        assert structure(result) == structure(page), page
        changed += result != page
    assert changed > 400
