"""The content of a TMX or XLIFF segment as a line of text, and back.

Inline codes are written in forms that `dsmt.text.literals` recognises, and numbered in the source's
order, so that a sentence reads the same in every file. Paired codes become a pair of tags, a break
becomes white space, a program's placeholder stays itself, and any other code becomes an empty tag.

>>> from lxml import etree
>>> xml = '<seg>A <bpt i="7"/>red<ept i="7"/> <ph>%s</ph><ph type="lb"/>car<ph/></seg>'
>>> Content(etree.fromstring(xml)).line
'A <g1>red</g1> %s\\ncar<x2/>'
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, groupby

from lxml import etree

from dsmt.formats.coded_text import CodedText, Parts
from dsmt.formats.input_settings import Pair
from dsmt.formats.xml_files import Element, printable, tag_of
from dsmt.text.codes import sort_of
from dsmt.text.literals import find_literals
from dsmt.text.tokens import Kind

PHRASE = "http://www.memsource.com/mxlf/2.0"
_WRAPPERS = {"g", "pc", "hi", "mrk"}  # elements that hold text; any other is copied whole
_OPENERS = {"ept": "bpt", "ex": "bx", "ec": "sc", "em": "sm"}  # by their closers
_HALVES = {*_OPENERS, *_OPENERS.values(), "it"}
_ANNOTATIONS = {"mrk", "sm", "em"}
_TAG = r"</?g\d+>|<x\d+/>"
_NATIVE_TAG = re.compile(r"""<(/?)([\w:.-]+)(?:[^<>"']|"[^"]*"|'[^']*')*+(?<!/)>""")
_ANGULAR_ID = re.compile(r"(?:START|(CLOSE))_(\w+?)(?:_\d+)?")
_PHRASE_CODE = re.compile(r"(\{(?:\d+|[biu_^]+)>|<(?:\d+|[biu_^]+)\}|\{(?:\d+|j)\})")
_LINE_BREAK = re.compile(
    r"(?:x-|xlf:)?(?:lb|pb|br|line_?-?break)|<(?:\w+:)?br\b[^<>]*>|\\n|\r?\n", re.IGNORECASE
)
_TAB = re.compile(r"(?:x-)?tab|<(?:\w+:)?tab\s*/>|\\t|\t", re.IGNORECASE)
_LONGEST_PLACEHOLDER = 100  # characters


@dataclass(eq=False)
class _Code:
    element: Element | None  # none for text that must be kept as it is
    text: str = ""  # what it stands for
    spelling: str = ""
    opener: _Code | None = None  # of a code that closes a pair
    opens: bool = False
    wraps: bool = False  # its element holds what is between it and its partner


class Content:
    """What a `<seg>`, `<source>` or `<target>` holds, with tracked changes accepted.

    Annotations, such as comments and terms, are left out unless it is to be `copied`. A target is
    given its `source`, so that its codes get their numbers. `shields` holds the ids of the spans of
    protected text that are open; they may run over several segments. `natives` holds what each
    `<x>` stands for, by its id, in a file whose header tells.
    """

    def __init__(
        self,
        element: Element | None,
        source: Content | None = None,
        copied: bool = False,
        shields: set[str] | None = None,
        natives: Mapping[str, str] | None = None,
    ) -> None:
        self._element: Element = element
        self._natives: Mapping[str, str] = source._natives if source else natives or {}
        self._copied, self._shields = copied, set() if shields is None else shields
        self._unclosed: dict[tuple[str, str | None], list[_Code]] = defaultdict(list)
        self._pieces: list[str | _Code] = []
        flat = () if element is None else self._flattened(element)
        for is_text, group in groupby(flat, lambda piece: isinstance(piece, str)):
            run = list(group)
            self._pieces += ["".join(map(str, run))] if is_text else run
        self._numbers: dict[tuple[str, int], int] = dict(source._numbers) if source else {}
        self.text = "".join(piece for piece in self._pieces if isinstance(piece, str))
        self._spell()
        self.line = "".join(p if isinstance(p, str) else p.spelling for p in self._pieces)

    def coded(self) -> CodedText:
        """The line to translate. Text that only looks like a code is protected, but stays text."""
        spellings = {piece.spelling for piece in self._pieces if isinstance(piece, _Code)}
        others = [re.escape(each) for each in spellings if not re.fullmatch(_TAG, each)]
        pattern = re.compile(f"({'|'.join([_TAG, *sorted(others, key=len, reverse=True)])})")
        parts, self._codes = [""], list[_Code]()
        for piece in self._pieces:
            if isinstance(piece, str):
                parts[-1], *rest = pattern.split(piece)
                self._codes += [_Code(None, text, text) for text in rest[::2]]
                parts += rest
            else:
                self._codes.append(piece)
                parts += [piece.spelling, ""]
        return CodedText(parts, pattern, self._accepts)

    def write(self, parts: Parts, target: Element) -> None:
        """Make a translation of `coded()` the content of `target`."""
        del target[:]
        target.text = printable(parts[0])
        parent, last = target, None
        for code, text in zip(self._meant(parts[1::2]), parts[2::2]):
            if code.element is None:
                text = code.text + text
            elif not code.wraps:
                parent.append(last := deepcopy(code.element))
                last.tail = None
            elif code.opens:
                parent, last = etree.SubElement(parent, code.element.tag, code.element.attrib), None
            else:
                parent, last = parent.getparent(), parent
            if last is None:
                parent.text = (parent.text or "") + printable(text)
            else:
                last.tail = (last.tail or "") + printable(text)

    def _meant(self, spellings: list[str]) -> list[_Code]:
        """The codes of a translation. Those that are spelt alike are taken in order."""
        waiting: dict[str, deque[_Code]] = defaultdict(deque)
        for code in self._codes:
            waiting[code.spelling].append(code)
        return [waiting[spelling].popleft() for spelling in spellings]

    def _accepts(self, spellings: list[str]) -> bool:
        """Whether each code is there once, pairs open before they close, and elements nest."""
        if Counter(spellings) != Counter(code.spelling for code in self._codes):
            return False
        codes, seen, around = self._meant(spellings), set[_Code](), list[_Code]()
        for code in codes:
            if code.opener and (
                code.opener not in seen or (code.wraps and around.pop() is not code.opener)
            ):
                return False
            seen.add(code)
            if code.wraps and code.opens:
                around.append(code)
        return list(filter(_is_fixed, codes)) == list(filter(_is_fixed, self._codes))

    def _flattened(self, element: Element) -> Iterator[str | _Code]:
        yield from self._text(element.text)
        for child in element:
            tag, mark = tag_of(child), child.get("mtype", "")
            is_protected = mark == "protected" or child.get("translate") == "no"
            is_unwanted = tag in _ANNOTATIONS and not (self._copied or is_protected)
            if tag == "sm" and is_protected:
                self._shields.add(child.get("id"))
            elif tag == "em":
                self._shields.discard(child.get("startRef"))
            if not tag or _is_deleted(child):
                pass
            elif mark in ("seg", "x-sdl-added", "x-sdl-feedback-added", "x-mq-tc") or is_unwanted:
                yield from self._flattened(child)
            elif tag in _WRAPPERS and not is_protected and (len(child) or child.text):
                yield (opener := _Code(child, opens=True, wraps=True))
                yield from self._flattened(child)
                yield _Code(child, opener=opener, wraps=True)
            elif self._copied or tag != "sm":
                yield self._lone(child)
            yield from self._text(child.tail)

    def _text(self, text: str | None) -> Iterator[str | _Code]:
        text = printable(text)
        if text and self._shields:
            yield _Code(None, text)
        elif _PHRASE_CODE.search(text) and PHRASE in self._element.nsmap.values():
            for number, part in enumerate(_PHRASE_CODE.split(text)):
                if number % 2:
                    yield self._paired(_Code(None, part), PHRASE, part[1:-1], part[0] == "<")
                elif part:
                    yield part
        elif text:
            yield text

    def _lone(self, element: Element) -> _Code:
        """The code of one element, which may be half of a pair."""
        tag, code = tag_of(element), _Code(element, _native(element))
        link = _first(element, "startRef", "rid", "i", "id")
        if tag not in ("x", "ph"):
            return self._paired(code, _OPENERS.get(tag, tag), link, tag in _OPENERS)
        code.text = code.text or self._natives.get(element.get("id"), "")
        if half := _ANGULAR_ID.fullmatch(link or "") or _NATIVE_TAG.fullmatch(code.text):
            return self._paired(code, tag, half[2].lower(), bool(half[1]))
        return code

    def _paired(self, code: _Code, kind: str, link: str | None, closes: bool) -> _Code:
        """The code, joined to the last open one of its `kind` and `link` if it `closes` that."""
        unclosed = self._unclosed[kind, link]
        if not closes:
            unclosed.append(code)
        elif unclosed:
            code.opener = unclosed.pop()
            code.opener.opens = True
        return code

    def _spell(self) -> None:
        taken = {int(number) for number in re.findall(r"</?[gx](\d{1,9})/?>", self.text)}
        unused = (n for n in count(max(self._numbers.values(), default=0) + 1) if n not in taken)
        seen = Counter[str]()
        for code in self._pieces:
            if isinstance(code, str):
                continue
            if code.opener:
                code.spelling = code.opener.spelling.replace("<", "</")
            elif not code.opens and (own := _own_spelling(code)):
                code.spelling = own
            else:
                seen[identity := _identity(code)] += 1
                key = identity, seen[identity]
                number = self._numbers[key] = self._numbers.get(key) or next(unused)
                code.spelling = f"<g{number}>" if code.opens else f"<x{number}/>"


def pair_of(
    source: Element | None, target: Element | None, natives: Mapping[str, str] | None = None
) -> Pair:
    """The lines of a segment and of its translation. A target of nothing but codes is blank."""
    original = Content(source, natives=natives)
    translation = Content(target, original)
    return original.line.strip(), translation.line.strip() if translation.text.strip() else ""


def _first(element: Element, *attributes: str) -> str | None:
    return next(filter(None, map(element.get, attributes)), None)


def _is_deleted(element: Element) -> bool:
    """Whether Trados or memoQ tracks it as a deletion."""
    mark = element.get("mtype")
    return mark in ("x-sdl-deleted", "x-sdl-feedback-deleted") or (
        mark == "x-mq-tc" and element.get("{MQXliff}tctype") == "del"
    )


def _is_fixed(code: _Code) -> bool:
    """Whether it must not be reordered, like half of a pair that ends in another segment."""
    if code.element is None:
        return False
    is_half = tag_of(code.element) in _HALVES and not (code.opens or code.opener)
    return is_half or code.element.get("canReorder", "yes") != "yes"


def _native(element: Element) -> str:
    """What a code stands for in the original document, as far as the element tells."""
    return printable(element.text or _first(element, "equiv-text", "equiv", "disp"))


def _identity(code: _Code) -> str:
    """A key that is equal for a code and its copy in the translation."""
    if code.element is None:
        return code.text
    return f"{code.opens} {_first(code.element, 'x', 'id') or code.text}"


def _own_spelling(code: _Code) -> str:
    """White space for a break, a placeholder's own text, or else nothing."""
    if code.element is None or tag_of(code.element) in _HALVES | _WRAPPERS:
        return ""
    hints = [code.text, *(code.element.get(name, "") for name in ("ctype", "type", "subType"))]
    for pattern, space in ((_LINE_BREAK, "\n"), (_TAB, "\t")):
        if any(map(pattern.fullmatch, hints)):
            return space
    is_short = 0 < len(code.text) <= _LONGEST_PLACEHOLDER
    return code.text if is_short and _is_placeholder(code.text) else ""


@lru_cache(1 << 10)
def _is_placeholder(text: str) -> bool:
    found = [(token.text, token.kind) for token in find_literals(text)]
    return found == [(text, Kind.CODE)] and sort_of(text) == "placeholder"
