"""Numbers, codes and markup are found whole, and prose is not taken for them."""

import random
from decimal import Decimal

import pytest

from dsmt.text.codes import is_unnumbered
from dsmt.text.literals import find_literals
from dsmt.text.numbers import NumberStyle, restyled, value_of
from dsmt.text.tokens import Kind

NUMBERS = """
    7|-5|−5|+3|±2|.5|0.5|50,000|1.234,5|150 000|1'000|10-20|10 – 20|10:30|12/03/2020|1.2.3|1e-5
    |3½|٣٫٥|+49 30 1234567|(030) 123-4567|1-800-555-0199|06 12 34 56 78
"""
UNNUMBERED = """
    %s|%-10s|%05.2lf|%'d|% d|%*.*s|%lld|%zu|%#x|%<PRIu64>|%@|%,d|{}|{:>8}|%s/%s|%d%%|%d:%02d
"""
CODES = r"""
    %2$s|%1$-5d|%(name)s|%(n).2f|%1|%L2|%{name}|%<n>d|%NAME%|%%|{0}|{0,number,#.##}|{x!r}|{a.b[0]}
    |{{ name }}|{{{raw}}}|${HOME}|$name|$1|$(pwd)|#{name}|:name|__name__|&amp;|&#x1F;|R&amp;D
    |-v|--help|--color[=WHEN]|--out=FILE|--[no-]x|/etc/fstab|~/x|./a.sh|src/main/java
    |C:\Program Files\x\y.exe|\\server\share|.java|*.txt|main.c|example.org/a
    |https://a.b/c?d=e&f|me@example.org|@user|`x = 1`
    |<code>the dog</code>|<img src="a"/>|<file>|<!-- note -->|file_name|foo()|a::b|key=value|C#|C++
    |%dir%|{user name}|\(name)|$a->b|java.io.File|System.Text.Encoding|file.TXT|-I/usr/x|~me/x
    |/tmp/a(1)/b|--(no-)x|/home/山田/a.txt|/a/{b}/c|COVID-19|HCoV-229E|2019-nCoV|H1N1|5G|v1.2.3|x86_64|python3-dev|21h30|0x1F
"""


def listed(text):
    return [each.strip() for each in text.split("|")]


def found(line):
    return [(token.text, token.kind) for token in find_literals(line)]


@pytest.mark.parametrize(
    "frame", ["{}", "I see {}.", "Is it ({}), or not?", "“{}” it is", "有 {}个"]
)
def test_each_is_found_whole(frame):
    for kind, texts in (Kind.NUMBER, NUMBERS), (Kind.CODE, UNNUMBERED), (Kind.CODE, CODES):
        wrong = [text for text in listed(texts) if found(frame.format(text)) != [(text, kind)]]
        assert wrong == []


def test_which_arguments_keep_their_order():
    assert all(map(is_unnumbered, listed(UNNUMBERED)))
    assert list(filter(is_unnumbered, listed(CODES))) == []


@pytest.mark.parametrize(
    "line",
    [
        *("AT&T and R&D, Q&A", "Save & exit", "e.g. z.B. a.m. Ph.D. and/or so", "a * b < c > d"),
        *("if T<Tmax and age>it", "ասաց` կառավարությունը աշխատի` առանց"),
        *("well--known -- or - not", "-Hola, dijo.", "`this' and `that'", "[a note]"),
    ],
)
def test_prose_has_none(line):
    assert found(line) == []


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("50% discount, 100 % de 5%off", "50 100 5"),
        ("21st, 32-Bit, 10mg, Fig.2, ב-2019", "21 32 10 2 2019"),
        ("COVID-19-related SARS-CoV-2.Studies", "COVID-19 SARS-CoV-2"),
        ("aged <65 years and >18, 5 mg-10 mg", "65 18 5 10"),
        ("**/etc/a** [the [new] one](http://a.b/c)", "** /etc/a ** [ ](http://a.b/c)"),
        ("&lt;b&gt;a&lt;/b&gt;&nbsp;b.\\nc", "&lt;b&gt; &lt;/b&gt; &nbsp; \\n"),
        ("{n, plural, one {/a} other {'{'a --b=c}}", "{n, plural, one { /a } other { '{' --b=c }}"),
        ("**a** _b c_ [d](e.html) * f", "** ** _ _ [ ](e.html)"),
        ("{n, select, a {{x} b} other {# c}}", "{n, select, a { {x} } other { # }}"),
    ],
)
def test_words_beside_them_are_left(line, expected):
    assert " ".join(text for text, _ in found(line)) == expected


def test_tags_pair_as_they_nest():
    line = "<b><i>a</b></i> <g>b</g>"
    assert [token.partner for token in find_literals(line)] == [7, None, 0, None, 20, 16]


@pytest.mark.parametrize(
    ("line", "expected"),
    [("E&xit", (1, "&")), ("Save _As", (0, "_")), ("Cu_t", (2, "_")), ("call _exit now", None)],
)
def test_accelerators(line, expected):
    assert find_literals(line)[0].accelerator == expected


STYLES = [NumberStyle(".", ","), NumberStyle(",", "."), NumberStyle(",", "\u202f")]
STYLES += [NumberStyle(".", "'"), NumberStyle("٫", "٬", "٠")]


def spell(value, style):
    digits = {str(n): chr(ord(style.zero or "0") + n) for n in range(10)}
    return f"{value:,}".translate(str.maketrans({".": style.point, ",": style.group} | digits))


def test_a_quantity_keeps_its_value_between_any_two_styles():
    draw = random.Random(0)
    for _ in range(2000):
        value = Decimal(draw.randrange(-(10 ** draw.randrange(1, 10)), 10**6))
        value = value.scaleb(-draw.randrange(5))
        source, target = (
            style._replace(zero=style.zero or "0") for style in draw.sample(STYLES, 2)
        )
        assert restyled(spell(value, source), source, target) == spell(value, target)
        assert value_of(spell(value, source)) == value_of(spell(value, target))


@pytest.mark.parametrize("style", STYLES)
def test_a_style_is_learnt(style):
    values = map(Decimal, ["0.5", "12.25", "1500", "2500000", "7", "3.125"])
    learnt = NumberStyle.learn([*(spell(value, style) for value in values)] * 3 + ["1.2.3"])
    assert learnt == style._replace(zero=style.zero or "0")


@pytest.mark.parametrize(
    "number", ["1.2.3", "10:30", "3,5", "1,2,3", "555-1.5-2", "192.168.100.200"]
)
def test_what_is_no_quantity_of_the_source_is_copied(number):
    assert restyled(number, STYLES[0], STYLES[2]) == number
