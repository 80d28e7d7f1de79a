"""What gettext asks of a translation: its plural forms, and its format directives."""

import gettext
import re
from collections import Counter
from itertools import count
from typing import Any

from dsmt.core.errors import DsmtError
from dsmt.formats.coded_text import CodedText

Entry = Any  # of polib

MAX_FORMS = 9
_PLURAL_FORMS = re.compile(r"nplurals\s*=\s*([0-9]{1,9})\s*;\s*plural\s*=([^;]+)")
_MANY = 100  # a count that takes the general plural, and no dual or paucal

_WIDTH = r"(?:\*(?:\d+\$)?|\d*)"
_PRINTF = re.compile(
    rf"(%(?:(?:\d+\$|\([^()]*\))?[-+ #0']*+{_WIDTH}(?:\.{_WIDTH})?"
    r"(?:[hlLqjzZt]{0,2}[a-zA-Z@]|<PRI\w+>|[%<>]))?)"
)
_ARGUMENT = re.compile(r"%(\d+\$|\([^()]*\))?(.*?)([a-zA-Z@]+|<\w+>|.?)", re.DOTALL)
_BRACES = re.compile(r"(\{\{|\}\}|\{[^{}]*\}|[{}])")
_NUMBERED = re.compile(r"(%L?\d+)")
# Letters that follow a directive's own belong to it, or "~an" would pass for "~a".
_TILDES = re.compile(r"(~(?:[-+\d,#vV:@]|'.)*+(?:/[^/\s]+/|[a-zA-Z]+|.)?)", re.DOTALL)
_QUOTES_AND_BRACES = re.compile(rf"('+|{_BRACES.pattern[1:-1]})")
_NOTHING = re.compile(r"((?!))")
_DIRECTIVES = {
    **dict.fromkeys(["c", "objc", "python", "php", "perl", "awk", "ruby", "lua", "go"], _PRINTF),
    **dict.fromkeys(["javascript", "java-printf", "tcl", "elisp", "gcc-internal"], _PRINTF),
    **dict.fromkeys(["python-brace", "perl-brace", "csharp", "c++", "rust"], _BRACES),
    **dict.fromkeys(["lisp", "scheme"], _TILDES),
    **dict.fromkeys(["qt", "kde"], _NUMBERED),
    "java": _QUOTES_AND_BRACES,
    "sh": re.compile(r"(\$\w+|\$\{\w+\})"),
}


class Plurals:
    """The forms of a language, by a catalogue's `Plural-Forms`. Without that, they are English's.

    >>> arabic = Plurals("nplurals=6; plural=n<3 ? n : n%100>10 ? 4 : n%100>2 ? 3 : 5;", "ar.po")
    >>> arabic.one, arabic.many, arabic.one_is_alone
    (1, 5, True)
    """

    def __init__(self, header: str, name: str) -> None:
        match = _PLURAL_FORMS.search(header)
        self.is_stated, self.count = bool(match), int(match[1]) if match else 2
        try:
            rule = gettext.c2py(match[2].strip() if match else "n != 1")
            forms = [rule(n) for n in range(2 * _MANY)]
        except ValueError, ArithmeticError, SyntaxError, MemoryError:
            forms = [-1]
        if not 0 <= min(forms) <= max(forms) < self.count <= MAX_FORMS:
            raise DsmtError(f"{name}: its Plural-Forms is not valid: {header[:200]}")
        self.one, self.many = forms[1], forms[_MANY]
        self.one_is_alone = forms.count(self.one) == 1

    def sources(self, singular: CodedText, plural: CodedText) -> list[CodedText]:
        """What each form translates. A form for 1 that also serves 21 must show its number."""
        fits = self.one_is_alone or (self.one != self.many and plural.accepts(singular.parts[1::2]))
        return [singular if fits and form == self.one else plural for form in range(self.count)]


def doubles_apostrophes(entry: Entry) -> bool:
    """Whether it spells an apostrophe as two, as Java does, and quotes nothing with single ones."""
    is_java = "java-format" in entry.flags
    return is_java and "'" not in f"{entry.msgid} {entry.msgid_plural}".replace("''", "")


def as_read(message: str, entry: Entry) -> str:
    """One of an entry's texts, with its apostrophes as people see them."""
    return message.replace("''", "'") if doubles_apostrophes(entry) else message


def coded_message(message: str, entry: Entry) -> CodedText:
    """A message, whose codes are the directives of the format that its entry's flags name."""
    formats = (_DIRECTIVES.get(flag.removesuffix("-format")) for flag in entry.flags)
    pattern = _BRACES if doubles_apostrophes(entry) else next(filter(None, formats), _NOTHING)
    parts = pattern.split(as_read(message, entry))
    is_ordered = pattern in (_TILDES, _QUOTES_AND_BRACES)
    summary = _arguments if pattern is _PRINTF else list if is_ordered else Counter
    return CodedText(parts, pattern, lambda codes: summary(codes) == summary(parts[1::2]))


def _arguments(directives: list[str]) -> set[tuple[str, int, str]]:
    """Which argument each of printf's directives takes, how many more for widths, and its type."""
    positions, found = count(1), set()
    for directive in directives:
        match = _ARGUMENT.fullmatch(directive)
        if match and directive != "%%":
            found.add((match[1] or f"{next(positions)}$", match[2].count("*"), match[3]))
    return found
