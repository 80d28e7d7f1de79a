import bz2
import gzip
import lzma
import os
import random
import threading
import tracemalloc

import pytest

from dsmt.core.errors import DsmtError
from dsmt.core.files import MAX_LINE_LENGTH, read_lines, write_text

CODECS = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
posix = pytest.mark.skipif(os.name != "posix", reason="needs named pipes and devices")


def lines_of(tmp_path, data, name="é x.txt", **options):
    (tmp_path / name).write_bytes(data)
    return list(read_lines(tmp_path / name, **options))


@pytest.mark.parametrize("text", ["é\n\nb\n", "é\r\n\r\nb\r\n", "\ufeffé\n\nb", "é\n\nb\r"])
def test_line_ends_and_bom(tmp_path, text):
    assert lines_of(tmp_path, text.encode()) == ["é", "", "b"]


def test_only_lf_ends_a_line(tmp_path):
    line = "a\rb\u2028c\x85d\fe"
    assert lines_of(tmp_path, f"{line}\n".encode()) == [line]


def test_block_boundaries_change_nothing(tmp_path):
    draw = random.Random(0)
    lines = ["".join(draw.choices("é\r我", k=draw.randrange(3))) + "x" for _ in range(200_000)]
    assert lines_of(tmp_path, "\r\n".join(lines).encode()) == lines


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16-le", "utf-16-be"])
def test_other_encodings_must_be_named(tmp_path, encoding):
    data = "one\ncafé\n".encode(encoding)
    line = 2 if encoding == "latin-1" else r"\d"
    with pytest.raises(DsmtError, match=rf"x.txt, line {line}: .*--encoding"):
        lines_of(tmp_path, data)
    assert lines_of(tmp_path, data, encoding=encoding) == ["one", "café"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_states_the_encoding(tmp_path, encoding):
    data = "\ufeffone\r\ncafé\n".encode(encoding)
    assert lines_of(tmp_path, data) == ["one", "café"]
    assert lines_of(tmp_path, gzip.compress(data), "a.gz", encoding="latin-1") == ["one", "café"]


def test_bad_input_is_named(tmp_path):
    with pytest.raises(DsmtError, match="--encoding"):
        lines_of(tmp_path, "ascii".encode("utf-16-le"))
    for encoding in ("klingon", "zlib"):
        with pytest.raises(DsmtError, match=encoding):
            lines_of(tmp_path, b"a", encoding=encoding)
    for path in (tmp_path, tmp_path / "missing"):
        with pytest.raises(DsmtError, match=path.name):
            list(read_lines(path))


@pytest.mark.parametrize("suffix", CODECS)
def test_compression(tmp_path, suffix):
    path, lines = tmp_path / f"a{suffix}", [str(n) for n in range(5000)]
    with write_text(path) as file:
        file.write("\n".join(lines))
    data = path.read_bytes()
    assert CODECS[suffix].decompress(data).decode().split() == list(read_lines(path)) == lines
    for damaged in (data[:-9], data[:99] + bytes(50) + data[149:], b"plain text, in truth"):
        with pytest.raises(DsmtError, match="cut off or damaged"):
            lines_of(tmp_path, damaged, path.name)


@pytest.mark.parametrize("end", [b"", b"\n", b"\r\nc\n"])
def test_line_limit(tmp_path, end):
    assert len(lines_of(tmp_path, b"a\n" + b"b" * MAX_LINE_LENGTH + end)[1]) == MAX_LINE_LENGTH
    with pytest.raises(DsmtError, match="line 2: longer"):
        lines_of(tmp_path, b"a\n" + b"b" * (MAX_LINE_LENGTH + 1) + end)


@pytest.mark.parametrize("suffix", CODECS)
@pytest.mark.parametrize("unit", [b"a", b"a" * 1023 + b"\n"])
def test_bombs_are_refused_in_little_memory(tmp_path, suffix, unit):
    path = tmp_path / f"bomb{suffix}"
    path.write_bytes(CODECS[suffix].compress(unit * ((1 << 20) // len(unit))) * 1000)
    tracemalloc.start()
    with pytest.raises(DsmtError, match=r"line \d+: (longer|expands)"):
        next(read_lines(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 << 20


def test_standard_input_is_read_as_it_arrives(monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as pipe:
        monkeypatch.setattr("sys.stdin", stdin)
        watchdog = threading.Timer(10, pipe.close)
        watchdog.start()
        lines = read_lines("-")
        for word in "ab":
            pipe.write(f"{word}\n".encode())
            assert next(lines) == word
            assert not pipe.closed
        watchdog.cancel()


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "a"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), write_text(path) as file:
        file.write("new")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"
    for unwritable in (tmp_path, tmp_path / "no" / "a"):
        with pytest.raises(DsmtError, match="Cannot write"), write_text(unwritable):
            pass


@posix
def test_writing_to_streams(tmp_path, capsys):
    pipe, received = tmp_path / "pipe", []
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: received.extend(read_lines(pipe)), daemon=True)
    reader.start()
    for path in (pipe, os.devnull, "-"):
        with write_text(path) as file:
            file.write("é\n")
    reader.join()
    assert received == ["é"]
    assert pipe.is_fifo()
    assert capsys.readouterr().out == "é\n"
