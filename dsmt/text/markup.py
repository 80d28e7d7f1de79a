"""Regexes for markup, and the matching of opening and closing tags.

The model never sees markup. A pair of inline tags is put around the translation of its content. Any
other markup stays in place, and the text on each side of it is translated without crossing it.
"""

import regex

from dsmt.text.codes import ALNUM
from dsmt.text.tokens import Kind, Token

_BLOCK_NAMES = (
    "address|article|aside|blockquote|body|br|button|caption|dd|div|dl|dt|figcaption|figure|footer"
    "|form|h[1-6]|head|header|hr|html|label|legend|li|main|nav|ol|option|p|section|select|summary"
    "|table|tbody|td|tfoot|th|thead|title|tr|ul"
)
_INLINE_NAMES = "a|abbr|b|big|em|font|i|mark|small|span|strong|sub|sup|u"
# At least one attribute must have a value, or prose such as "T<Tmax and age>60" would be a tag.
_ANY_ATTRIBUTES = r"""(?:\s(?:[^<>"']|"[^"]{0,5000}+"|'[^']{0,5000}+'|['"]){0,5000}+)?"""
_ATTRIBUTES = rf"(?:\s*+(?=/?>)|(?=(?:\s++[\w:.@-]++){{1,9}}+\s*+=){_ANY_ATTRIBUTES})"
_SELECTOR = r"\s*+(?:=\d++|[\w-]++)\s*+\{"

# Verbose syntax, for the regex module.
ICU_START = rf"""
    \{{\s*+[\w.]++\s*+,\s*+(?:plural|select|selectordinal)\s*+,(?:\s*+offset:\s*+\d++)? {_SELECTOR}
"""
ICU = rf"""
    (?P<icu> {ICU_START} | \}}(?:{_SELECTOR}|\s*+\}}) )
  | (?P<code> \# | (?<!\p{{L}}(?='\{{\w))'[{{}}\#][^'\n]{{0,100}}+' )  # the count; quoted syntax
"""
# Escaped white space, quotation marks and tags.
ESCAPES = r"""
    (?P<escape> (?<=\S)\\[nrt] | \\[nrt](?![a-z]) | &(?:nbsp|\#160|quot); | &lt;/?\w{1,20}+&gt; )
"""
BLOCKS = rf"""
    (?P<block> </?(?i:{_BLOCK_NAMES}){_ANY_ATTRIBUTES}/?> | <!(?i:doctype)[^<>]{{0,500}}>
             | \{{\{{\s?(?:[\#^/]|else\b)[^{{}}\n]{{0,300}}+\}}\}}  # mustache
             | \{{%-?\s[^{{}}\n]{{0,300}}?\s-?%\}}                    # Jinja
             | (?:[-*+•>]|\#{{1,6}}) (?=[\ \t]++\S)                   # a bullet or heading
               (?<=(?:^|\n)[\ \t]{{0,40}}(?:.|\#+)) )
"""
TAGS = rf"""
    (?P<tag> </?\p{{L}}[\w:.-]*+{_ATTRIBUTES}/?> | </?\d{{1,3}}/?>
           | <(?:input|video|audio|details|\w++-[\w-]++){_ANY_ATTRIBUTES}/?>
           | \[/?(?:[biu]|url|color|size|quote)(?:=[^\]\s]{{1,500}})?\] )
"""
_LINK_END = (
    r"\](?:\((?:[^()\n]|\([^()\n]{0,100}\)){0,2000}+\)|\[[\w\ -]{1,50}\](?<=\p{L}{2}\]\[.{1,51}))"
)
# An underscore opens only if another may close, since it also begins identifiers and menu items.
DELIMITERS = rf"""
    (?P<delimiter> \*{{1,3}} | ~~
                 | (?<![{ALNUM}_]) _{{1,3}}+ (?=[^\s_][^_\n]{{0,500}}+(?<=\S)_++(?!{ALNUM}))
                 | (?<=[^\s_]) _{{1,3}}+ (?!{ALNUM})
                 | !?\[ (?=(?:[^\[\]\n]|\[[^\[\]\n]{{0,99}}+\](?![(\[])){{0,500}}+{_LINK_END})
                 | {_LINK_END} )
"""
_NAME = regex.compile(r"(?:[<\[]|&lt;)(/?)([^\s/>=\]&]+)")
_IS_ALNUM = regex.compile(ALNUM)


def paired(line: str, tokens: list[Token]) -> list[Token]:
    """The `tokens`, with each tag given its partner.

    An unmatched Markdown delimiter of one character is punctuation, and is left out. An unmatched
    tag is a code if it is empty, like ``<img/>``, or is not a formatting tag, like ``<file>``.
    """
    result: dict[int, Token] = dict(enumerate(tokens))
    unclosed: list[tuple[str, int]] = []
    depths: dict[str, list[int]] = {}  # where in `unclosed` each name stands
    for number, token in enumerate(tokens):
        if token.kind != Kind.TAG:
            continue
        name, opens, closes = _role(line, token)
        if closes and depths.get(name):
            while len(unclosed) > depths[name][-1] + 1:  # what was opened inside stays unclosed
                depths[unclosed.pop()[0]].pop()
            depths[name].pop()
            first = unclosed.pop()[1]
            result[first] = tokens[first]._replace(partner=token.start)
            result[number] = token._replace(partner=tokens[first].start)
            continue
        if opens:
            depths.setdefault(name, []).append(len(unclosed))
            unclosed.append((name, number))
        if not name.startswith("<"):
            if len(token.text) == 1:
                del result[number]
        elif not closes and (not opens or name[1:] not in _INLINE_NAMES.split("|")):
            result[number] = token._replace(kind=Kind.CODE)
    return [result[number] for number in sorted(result)]


def _role(line: str, tag: Token) -> tuple[str, bool, bool]:
    """What a tag's partner must be called, and whether it may open and close."""
    text = tag.text
    if match := _NAME.match(text):
        return f"<{match[2].lower()}", not (match[1] or text.endswith("/>")), bool(match[1])
    if text[0] in "![]":
        return "[", text[0] != "]", text[0] == "]"
    if text[0] in "\\&" and text != "&quot;":  # white space
        return text, False, False
    before, after = line[tag.start - 1 : tag.start] or " ", line[tag.stop : tag.stop + 1] or " "
    # Only ** and ~~ may stand within a word.
    joined = [text not in ("**", "~~") and _IS_ALNUM.match(side) for side in (before, after)]
    return text, not (after.isspace() or joined[0]), not (before.isspace() or joined[1])
