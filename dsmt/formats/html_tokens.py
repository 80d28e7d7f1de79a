"""Tokenising HTML: a page's encoding, and the positions of its tags, texts and comments.

The standard library's parser is used only for the positions, so that whatever is not translated can
be copied from the source.

>>> [(token.role.name, token.name, token.start) for token in tokens("<P>a &lt; b</p>")]
[('START', 'p', 0), ('TEXT', '', 3), ('END', 'p', 11)]
"""

import re
from enum import Enum, auto
from html.parser import HTMLParser
from typing import NamedTuple

import webencodings

from dsmt.core.errors import DsmtError
from dsmt.core.files import BOM, marked_encoding

SPACE = " \t\n\r\f"  # HTML's white space, which leaves out the no-break space
WORD_BREAK = re.compile(r"(?<=[\w;])<wbr ?/?>(?=[\w&])", re.IGNORECASE)  # it is part of a text
_FRONT_MATTER = re.compile(r"\A---[ \t\r]*\n(?:.*\n)*?---(?=[ \t\r]*$)", re.MULTILINE)
# As in the HTML standard, a declaration that is readable as ASCII cannot mean UTF-16.
_READ_AS = {"utf-16be": "utf-8", "utf-16le": "utf-8", "x-user-defined": "cp1252"}
# The elements in which "<" starts no tag.
_RAW_TEXT = ("script", "style", "title", "textarea", "iframe", "noembed", "noframes", "xmp")
_HEAD_SIZE = 65_536  # bytes, in which a page may state its encoding
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w:.-]+)""", re.IGNORECASE)
_XML_ENCODING = re.compile(r"""\A\s*<\?xml\s[^>]*encoding\s*=\s*["']([\w:.-]+)""")
_LONG_REFERENCE = re.compile(r"&#\d{100}")  # int() refuses very long numbers
_TAG_NAME = re.compile(rf"<[^{SPACE}/>]*")
_ATTRIBUTE = re.compile(
    rf"""([^{SPACE}/>][^{SPACE}/>=]*)(?:[{SPACE}]*+=[{SPACE}]*+("[^"]*"|'[^']*'|[^{SPACE}>]*))?"""
)
_COMMENT = re.compile(r"<!--(?:-?>|.*?--!?>)", re.DOTALL)
_INSTRUCTION = re.compile(r"<\?(?:php|=).*?\?>|<\?(?!php|=)[^>]*>", re.DOTALL)
_DECLARATION = re.compile(r"<!\[CDATA\[.*?\]\]>|<!(?!\[CDATA\[)[^>]*>", re.DOTALL)


class Role(Enum):
    TEXT = auto()
    START = auto()
    END = auto()
    SELF_CLOSING = auto()
    OTHER = auto()  # a comment, a doctype, a processing instruction or Jekyll's front matter


class Token(NamedTuple):
    role: Role
    name: str  # a tag's, in lower case
    start: int  # it is source[start:stop]
    stop: int


class Attribute(NamedTuple):
    name: str  # in lower case
    value: str  # as it is written, without its quotation marks
    start: int  # the value is source[start:stop]
    stop: int
    is_quoted: bool


def decode(data: bytes, encoding: str) -> tuple[bytes, str, str]:
    """A page's byte order mark, its source, and the encoding to write it in."""
    marked = marked_encoding(data[:3])  # HTML has no UTF-32, whose marks have four bytes
    mark = BOM.encode(marked) if marked else b""
    # Browsers guess an encoding that is not stated, so a page in ASCII stays in ASCII.
    default = "ascii" if encoding == "utf-8" and data.isascii() else encoding
    stated = marked or _stated_encoding(data)
    encoding = stated or default
    try:
        source = data.removeprefix(mark).decode(encoding)
    except UnicodeError, LookupError:
        declaration = "byte order mark" if mark else "<meta charset> or XML declaration"
        advice = f"Correct its {declaration}." if stated else "Name its encoding: --encoding."
        raise DsmtError(f"The page is not in {encoding}. {advice}") from None
    if "\0" in source:
        raise DsmtError("The page has null bytes. If it is text, name its encoding: --encoding.")
    return mark, source, encoding


def _stated_encoding(data: bytes) -> str | None:
    """That of the first ``<meta>`` that names one, or else of the XML declaration."""
    head = data[:_HEAD_SIZE].decode("latin-1")
    labels = []
    for token in _Parser(head).tokens():
        found = attributes(head, token) if token.name == "meta" else {}
        if "charset" in found:
            labels.append(found["charset"].value)
        elif "http-equiv" in found:
            labels += _CHARSET.findall(head[token.start : token.stop])
    for stated in map(webencodings.lookup, labels + _XML_ENCODING.findall(head)):
        if stated:
            return _READ_AS.get(stated.name, stated.codec_info.name)
    return None


def tokens(source: str) -> list[Token]:
    """The tokens, in order. A last tag that the end of the source cuts short is left out."""
    parser = _Parser(source)
    if source.find("<", parser.end + 1) >= 0:
        raise DsmtError(
            f"Line {parser.getpos()[0]}: a tag, quotation mark, comment, script or title is "
            "never closed, and hides the rest of the page."
        )
    return parser.tokens()


def attributes(source: str, tag: Token) -> dict[str, Attribute]:
    """Those that have a value, by their names in lower case. The first of a name counts."""
    found: dict[str, Attribute] = {}
    name = _TAG_NAME.match(source, tag.start)
    assert name
    for match in _ATTRIBUTE.finditer(source, name.end(), tag.stop):
        if value := match[2]:
            is_quoted = value[0] in "\"'"
            start, stop = match.start(2) + is_quoted, match.end(2) - is_quoted
            attribute = Attribute(match[1].lower(), source[start:stop], start, stop, is_quoted)
            found.setdefault(attribute.name, attribute)
    return found


class _Parser(HTMLParser):
    CDATA_CONTENT_ELEMENTS = _RAW_TEXT  # type: ignore[misc]

    def __init__(self, source: str) -> None:
        if _LONG_REFERENCE.search(source):
            raise DsmtError("The page has a character reference of 100 digits or more.")
        super().__init__()
        self.line_starts = [0, *(match.end() for match in re.finditer("\n", source + "\n"))]
        self.found: list[tuple[Role, str, int]] = []
        # Mask front matter as a declaration and <wbr> as letters, without moving any position.
        source = _FRONT_MATTER.sub(lambda match: f"<!{re.sub('.', ' ', match[0][2:-1])}>", source)
        source = WORD_BREAK.sub(lambda match: "x" * len(match[0]), source)
        # The parser is never closed, since it would search anew from each "<" of an unfinished
        # tag. The line end tells it that the last text does not stop within a character reference.
        self.feed(source + "\n")
        self.end = min(self.place(), len(source))

    def tokens(self) -> list[Token]:
        stops = [*(start for _, _, start in self.found[1:]), self.end]
        return [Token(*each, stop) for each, stop in zip(self.found, stops) if each[2] < stop]

    def place(self) -> int:
        line, column = self.getpos()
        return self.line_starts[line - 1] + column

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.found.append((Role.START, tag, self.place()))

    def handle_startendtag(self, tag: str, attrs: object) -> None:
        self.found.append((Role.SELF_CLOSING, tag, self.place()))

    def handle_endtag(self, tag: str) -> None:
        self.found.append((Role.END, tag, self.place()))

    def handle_data(self, data: str) -> None:
        if not self.found or self.found[-1][0] != Role.TEXT:
            self.found.append((Role.TEXT, "", self.place()))

    def handle_comment(self, data: str) -> None:
        self.found.append((Role.OTHER, "", self.place()))

    # Releases of Python differ on where these three end, and some fail on "<![".
    def parse_comment(self, i: int, report: bool = True) -> int:
        return self._pass_over(_COMMENT, i)

    def parse_pi(self, i: int) -> int:
        return self._pass_over(_INSTRUCTION, i)

    def parse_html_declaration(self, i: int) -> int:
        return self._pass_over(_DECLARATION, i)

    def _pass_over(self, pattern: re.Pattern[str], start: int) -> int:
        """Where the match stops, or -1 if it is unfinished."""
        if match := pattern.match(self.rawdata, start):
            self.handle_comment(match[0])
        return match.end() if match else -1
