"""Reading and writing text files. All of dsmt's text input and output goes through here.

``-`` is standard input or output, and ``.gz``, ``.bz2`` and ``.xz`` files are (de)compressed. Only
LF ends a line: a lone CR, a form feed or U+2028 stays inside it, so parallel files stay in step.
"""

import codecs
import io
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from xopen import xopen

from dsmt.core.errors import DsmtError
from dsmt.core.shell import use_utf8

PathLike = str | Path

BOM = "\ufeff"  # the byte order mark
MAX_LINE_LENGTH = 100_000  # characters
MAX_EXPANSION = 250  # of a compressed file; real text expands 3 to 30 times
_FREE_EXPANSION = 4 << 20  # bytes that a file may give before its expansion counts
_LOOK_AHEAD = 4 * _FREE_EXPANSION
_BLOCK, _SMALL_READ = 1 << 16, 1 << 13  # bytes
# UTF-32 comes first, because its little-endian byte order mark begins with UTF-16's.
_UNICODE_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")


def read_lines(path: PathLike, encoding: str = "utf-8") -> Iterator[str]:
    """Each line, as soon as it has arrived, without its LF or CRLF or a byte order mark."""
    name, count, unfinished = display_name(path), 0, ""
    for text in _decoded_blocks(path, encoding):
        *lines, unfinished = (unfinished + text).replace("\r\n", "\n").split("\n")
        # Only a line that was begun in an earlier block can be longer than a block.
        if len(lines[0] if lines else unfinished.removesuffix("\r")) > MAX_LINE_LENGTH:
            raise DsmtError(
                f"{name}, line {count + 1}: longer than {MAX_LINE_LENGTH:,} characters. "
                "Put one sentence on each line, and end it with LF or CRLF."
            )
        count += len(lines)
        yield from lines
    if count == 0 and unfinished.endswith("\r") and unfinished.count("\r") > 1:
        raise DsmtError(f"{name}: its lines end in CR alone. Save it with LF or CRLF line ends.")
    if unfinished:
        yield unfinished.removesuffix("\r")


def suffix_of(path: PathLike) -> str:
    """A file's suffix in lower case, before any that says how it is compressed."""
    suffixes = reversed(Path(str(path).lower()).suffixes)
    return next((suffix for suffix in suffixes if suffix not in (".gz", ".bz2", ".xz")), "")


def read_text(path: PathLike, encoding: str = "utf-8") -> str:
    """A whole file, with its line ends as they are, without a byte order mark."""
    return "".join(_decoded_blocks(path, encoding))


def marked_encoding(data: bytes) -> str | None:
    """The encoding that a byte order mark at the start of `data` states, if there is one."""
    return next((name for name in _UNICODE_ENCODINGS if data.startswith(BOM.encode(name))), None)


def _decoded_blocks(path: PathLike, encoding: str) -> Iterator[str]:
    """The text in blocks, decoded as its byte order mark states, or else as `encoding`."""
    name, line, at_start = display_name(path), 1, True
    try:
        "".encode(encoding)
    except LookupError, UnicodeError:
        raise DsmtError(f"--encoding: '{encoding}' is not a text encoding.") from None
    blocks = read_blocks(path)
    first = next(blocks, b"")
    if marked := marked_encoding(first):
        encoding = marked.removesuffix("-le").removesuffix("-be")
    try:
        for text in codecs.iterdecode(chain([first], blocks), encoding):
            if "\0" in text:  # UTF-16 without a byte order mark often passes for UTF-8
                line += text.count("\n", 0, text.index("\0"))
                raise _wrong_encoding(name, line, f"a NUL character, so not {encoding} text")
            yield text.removeprefix(BOM) if at_start else text
            line, at_start = line + text.count("\n"), False
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
        raise _wrong_encoding(name, line, f"not {encoding} text") from None


def read_blocks(path: PathLike) -> Iterator[bytes]:
    """A file's decompressed bytes in blocks. A pipe's come as soon as they have arrived."""
    blocks = _checked_blocks(path)
    if os.path.isfile(path):  # noqa: PTH113
        # Read ahead, so that a compression bomb is refused before any work is done on it.
        yield from list(islice(blocks, _LOOK_AHEAD // _BLOCK))
    yield from blocks


def check_expansion(expanded: int, stored: int, place: str) -> None:
    """Refuse a compression bomb, by its sizes in bytes."""
    if expanded > _FREE_EXPANSION + MAX_EXPANSION * stored:
        raise DsmtError(
            f"{place}: expands more than {MAX_EXPANSION} times, which real text does not. "
            "If you trust the file, give its text uncompressed."
        )


def _checked_blocks(path: PathLike) -> Iterator[bytes]:
    name, expanded, line = display_name(path), 0, 1
    try:
        with ExitStack() as stack:
            if str(path) == "-":  # unbuffered, since a thread waiting on a buffer hinders exit
                stored = _ByteCounter(getattr(sys.stdin.buffer, "raw", sys.stdin.buffer), name)
            else:
                stored = _ByteCounter(stack.enter_context(Path(path).open("rb", buffering=0)), name)
            file: Any = stack.enter_context(
                xopen(_SmallReads(stored, _SMALL_READ), "rb", threads=0)
            )
            while block := file.read1(_BLOCK):
                expanded += len(block)
                check_expansion(expanded, stored.count, f"{name}, line {line}")
                line += block.count(b"\n")
                yield block
    except DsmtError:
        raise
    except Exception as error:  # each decompressor that xopen may choose has errors of its own
        cause = getattr(error, "strerror", None) or f"it is cut off or damaged ({error})"
        raise DsmtError(f"Cannot read {name}: {cause}.") from None


@contextmanager
def write_text(path: PathLike) -> Iterator[TextIO]:
    """A UTF-8 file that appears whole or not at all. Pipes and devices are written directly."""
    try:
        if str(path) == "-":
            use_utf8(sys.stdout)
            yield sys.stdout
            sys.stdout.flush()
        else:
            with (
                _replacing(Path(path)) as draft,
                draft.open("wb") as stored,
                xopen(stored, "wt", threads=0, encoding="utf-8", newline="\n") as file,
            ):
                yield file
    except BrokenPipeError:  # the reader has closed the pipe, as `head` does
        raise
    except OSError as error:
        name = "standard output" if str(path) == "-" else path
        raise DsmtError(f"Cannot write {name}: {error.strerror or error}.") from None


def display_name(path: PathLike) -> str:
    """What messages call an input."""
    return "standard input" if str(path) == "-" else str(path)


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """Where to write so that `path` changes only on success."""
    if path.exists() and not path.is_file():
        yield path
        return
    final = path.resolve()  # a symbolic link keeps pointing at the file
    draft = final.with_name(f".{secrets.token_hex(6)}.part{path.suffix}")
    try:
        yield draft
        if final.exists():
            shutil.copymode(final, draft)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    try:
        draft.replace(final)
    except OSError as error:
        raise DsmtError(
            f"Cannot replace {path}: {error.strerror}. Is it open in another program? "
            f"The new text is kept in {draft}."
        ) from None


def _wrong_encoding(name: str, line: int, fault: str) -> DsmtError:
    return DsmtError(
        f"{name}, line {line}: {fault}. "
        "Name its encoding, as in --encoding latin-1 or --encoding utf-16."
    )


class _ByteCounter(io.RawIOBase):
    """A stream that counts the bytes taken from it."""

    def __init__(self, stream: Any, name: str) -> None:
        self.stream, self.name, self.count = stream, name, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self.stream.readinto(buffer)
        self.count += size
        return size


class _SmallReads(io.BufferedReader):
    """Feeds a decompressor in small reads, so that the bytes counted are those it has used."""

    def read(self, size: int | None = -1) -> bytes:
        return super().read(size and min(size, _SMALL_READ))

    def readinto(self, buffer: Any) -> int:
        return super().readinto(memoryview(buffer)[:_SMALL_READ])
