"""The encoding and the languages that a PO, TMX or XLIFF file declares."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from dsmt.core.errors import DsmtError
from dsmt.formats.input_settings import Pair, match_language

_HEAD = 1 << 16  # bytes, within which an encoding is declared


def decoded(
    blocks: Iterable[bytes], declaration: re.Pattern[bytes], default: str, name: str
) -> tuple[str, Iterator[str]]:
    """A file's encoding, and its text in blocks.

    The encoding is UTF-16 or UTF-32 if the first bytes show it, with or without a byte order mark.
    Otherwise it is UTF-8 if so marked, else what `declaration` finds, else the `default`.
    """
    blocks, head = iter(blocks), b""
    while len(head) < _HEAD and (block := next(blocks, None)) is not None:
        head += block
    marked, declared = json.detect_encoding(head), declaration.search(head, 0, _HEAD)
    encoding = marked if marked != "utf-8" else declared[1].decode() if declared else default
    advice = "Correct its header." if declared else "Name its encoding, as in --encoding latin-1."

    def texts() -> Iterator[str]:
        line = 1
        try:
            "".encode(encoding)
            for text in codecs.iterdecode(chain([head], blocks), encoding):
                line += text.count("\n")
                yield text
        except (LookupError, UnicodeError) as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            raise DsmtError(f"{name}, line {line}: not {encoding} text. {advice}") from None

    return encoding, texts()


def encoded(text: str, encoding: str, source: bytes, errors: str = "strict") -> bytes:
    """A text in the encoding of its `source`, and in the same byte order."""
    if source.startswith(codecs.BOM_UTF16_BE):
        text, encoding = "\ufeff" + text, "utf-16-be"
    return text.encode(encoding, errors)


def order_of(found: Pair, wanted: Pair | None) -> int:
    """1 if a file's languages are those wanted, -1 if they are the other way round, else 0.

    A language that the file does not state may be any.
    """
    if wanted and [match_language(name, list(found)) for name in wanted] == list(found[::-1]):
        return 1 if found[0] == found[1] else -1  # pt and pt-BR would match either way round
    for order in (1, -1):
        pairs = zip(found[::order], wanted or ())
        if all(not code or match_language(name, [code]) for code, name in pairs):
            return order
    return 0


def which_languages(name: str, codes: Iterable[str]) -> DsmtError:
    return DsmtError(
        f"{name} has text in {_listed(codes)}. "
        "Name the source's language and the target's, as in --languages en,fr."
    )


def chosen_targets(stated: list[str], wanted: str | None, name: str) -> set[str]:
    """Which of a document's target languages to fill in. An unstated one, "", always is."""
    chosen = {code for code in stated if not (code and wanted) or match_language(wanted, [code])}
    if stated and not chosen:
        raise DsmtError(f"{name} asks for {_listed(stated)}, but --target-language is {wanted}.")
    if len({re.split("[-_]", code.lower())[0] for code in chosen if code}) > 1:
        raise DsmtError(
            f"{name} asks for translations into {_listed(stated)}. "
            "Name the model's with --target-language."
        )
    return chosen


def _listed(codes: Iterable[str]) -> str:
    return ", ".join(list(dict.fromkeys(filter(None, codes)))[:20])
