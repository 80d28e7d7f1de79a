"""Moses' escapes for the characters that mean something in its files, and their exact reverse.

White space within a token, as in ``150 000``, is escaped too.

>>> escape("<s>"), escape("R&amp;D"), unescape("R&amp;amp;D")
('&lt;s&gt;', 'R&amp;amp;D', 'R&amp;D')
"""

import re

_ESCAPES = {
    "&": "&amp;",
    "|": "&#124;",
    "<": "&lt;",
    ">": "&gt;",
    "'": "&apos;",
    '"': "&quot;",
    "[": "&#91;",
    "]": "&#93;",
}
_ESCAPES |= {space: f"&#{ord(space)};" for space in filter(str.isspace, map(chr, range(0x3001)))}
_TABLE = str.maketrans(_ESCAPES)
_CHARACTERS = {escaped: character for character, escaped in _ESCAPES.items()}
_ESCAPED = re.compile("|".join(_CHARACTERS))


def escape(word: str) -> str:
    return word.translate(_TABLE)


def unescape(word: str) -> str:
    return _ESCAPED.sub(lambda match: _CHARACTERS[match[0]], word)
