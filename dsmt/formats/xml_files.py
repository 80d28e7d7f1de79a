"""Reading XML without fetching external entities, and writing it back with minimal changes.

Translation memories from word processors hold control characters, which XML forbids. Each is
replaced by one of Unicode's 32 noncharacters before parsing.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from lxml import etree

from dsmt.core.errors import DsmtError
from dsmt.core.files import PathLike, display_name, read_blocks
from dsmt.formats.declarations import decoded, encoded

Element = Any  # of lxml

XML = "{http://www.w3.org/XML/1998/namespace}"
MAX_UNIT_BYTES = 16 << 20

DECLARATION = re.compile(rb"""\A<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)""")
_OPTIONS: dict[str, Any] = {"encoding": "utf-8", "resolve_entities": "internal", "no_network": True}
_FIRST_STAND_IN = 0xFDD0
_CONTROL = re.compile(r"[\x01-\x08\v\f\x0e-\x1f]|&#(?:x0{0,4}(1?[0-9a-fA-F])|0{0,4}([0-9]{1,2}));")
_UNFINISHED_REFERENCE = re.compile(r"&(?:#\w{0,7})?\Z")
_STAND_IN = re.compile("[\ufdd0-\ufdef]")
_NOT_TEXT = re.compile("[\x00-\x08\v\f\x0e-\x1f\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]")
_NO_MARKUP = r"<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>"


def elements(path: PathLike, encoding: str, root: str, *tags: str) -> Iterator[Element]:
    """Each element with one of `tags`, which is forgotten once the next is asked for."""
    name, pending = display_name(path), 0
    parser = etree.XMLPullParser(
        tag=[f"{{*}}{tag}" for tag in tags], remove_comments=True, remove_pis=True, **_OPTIONS
    )
    try:
        for block in _parsable(decoded(read_blocks(path), DECLARATION, encoding, name)[1], {}):
            parser.feed(block)
            pending += len(block)
            for _, element in parser.read_events():
                yield element
                _forget(element)
                pending = 0
            if pending > MAX_UNIT_BYTES:
                raise DsmtError(f"{name}: {MAX_UNIT_BYTES >> 20} MB pass without a whole unit.")
        _check_root(parser.close(), root, name)
    except etree.XMLSyntaxError as error:
        raise _malformed(name, error) from None


class XmlDocument:
    """An editable tree. Whatever has not changed is written back exactly as the source had it.

    The text is compared in pieces, cut at the tags of `landmarks`. Such elements must not be added
    or removed, nor changed if they are empty.
    """

    def __init__(self, data: bytes, encoding: str, name: str, root: str, landmarks: str) -> None:
        self._encoding, texts = decoded([data], DECLARATION, encoding, name)
        self._data, self._text, self._controls = data, "".join(texts), dict[str, str]()
        self._landmark = re.compile(
            rf"""{_NO_MARKUP}|(</?(?:[\w.-]++:)?(?:{root}|{landmarks})(?=[\s/>])"""
            r"""(?:[^"'>]++|"[^"]*+"|'[^']*+')*+>)""",
            re.DOTALL,
        )
        parser = etree.XMLParser(strip_cdata=False, **_OPTIONS)
        try:
            self.root = etree.fromstring(b"".join(_parsable([self._text], self._controls)), parser)
        except etree.XMLSyntaxError as error:
            raise _malformed(name, error) from None
        _check_root(self.root, root, name)
        self._before = self._serialised()

    def to_bytes(self) -> bytes:
        after = self._serialised()
        if after == self._before:
            return self._data
        sources, olds, news = map(self._pieces, (self._text, self._before, after))
        if len(sources) == len(olds) == len(news):
            text = "".join(
                source if old == new else new for source, old, new in zip(sources, olds, news)
            )
        else:  # the document's own entities hold landmarks
            declaration = re.match(r"(<\?xml.*?\?>\s*)?", self._text, re.DOTALL)
            text = (declaration[0] if declaration else "") + after
        return encoded(text, self._encoding, self._data, "xmlcharrefreplace")

    def _serialised(self) -> str:
        text: str = etree.tostring(self.root.getroottree(), encoding="unicode")
        text = _STAND_IN.sub(lambda match: self._controls.get(match[0], match[0]), text)
        return text.replace("\n", "\r\n") if "\r\n" in self._text else text

    def _pieces(self, text: str) -> list[str]:
        """The landmarks' tags and what is between them. <a/> gives as many pieces as <a></a>."""
        pieces, done = [], 0
        for match in self._landmark.finditer(text):
            if tag := match[1]:
                pieces += [text[done : match.start()], tag]
                pieces += ["", ""] if tag.endswith("/>") else []
                done = match.end()
        return [*pieces, text[done:]]


def tag_of(element: Element) -> str:
    """Its name without the namespace; "" for a comment or a processing instruction."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def inherited(element: Element, *attributes: str) -> str:
    """The nearest value of one of the `attributes`, on the element or around it."""
    outwards = (element, *element.iterancestors())
    return next(filter(None, (each.get(name) for each in outwards for name in attributes)), "")


def printable(text: str | None) -> str:
    """The text, with a space for each control character."""
    return _NOT_TEXT.sub(" ", text or "")


def _parsable(texts: Iterable[str], controls: dict[str, str]) -> Iterator[bytes]:
    """UTF-8 with stand-ins for control characters, whose spellings are noted in `controls`."""

    def stand_in(match: re.Match[str]) -> str:
        code = int(match[1], 16) if match[1] else int(match[2]) if match[2] else ord(match[0])
        if code >= ord(" ") or chr(code) in "\t\n\r":
            return match[0]
        controls[chr(_FIRST_STAND_IN + code)] = match[0]
        return chr(_FIRST_STAND_IN + code)

    rest = ""
    for block in texts:
        text = rest + block
        unfinished = _UNFINISHED_REFERENCE.search(text, max(len(text) - 10, 0))
        rest = unfinished[0] if unfinished else ""
        yield _CONTROL.sub(stand_in, text.removesuffix(rest)).encode(errors="surrogatepass")
    yield rest.encode()


def _forget(element: Element) -> None:
    """Drop all that came before the element, so that memory does not grow with the file."""
    element.clear()
    while (parent := element.getparent()) is not None:
        while element.getprevious() is not None:
            del parent[0]
        element = parent


def _check_root(element: Element, root: str, name: str) -> None:
    if (found := tag_of(element)) != root:
        raise DsmtError(f"{name}: its root is <{found}>, not <{root}>. Name its --format.")


def _malformed(name: str, error: Exception) -> DsmtError:
    return DsmtError(f"{name}: not well-formed XML: {getattr(error, 'msg', error)}.")
