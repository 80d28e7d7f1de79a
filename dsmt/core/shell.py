"""What differs between users' shells: the encoding of output, and the quoting of commands."""

import io
import re
import shlex
import sys
from typing import TextIO


def use_utf8(stream: TextIO | None) -> None:
    """Make a standard stream write UTF-8 with LF, whatever the system's code page."""
    if isinstance(stream, io.TextIOWrapper):  # a notebook's is not
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def command_line(*words: object) -> str:
    """The words, quoted for the shells of this system."""
    quote = _windows_quote if sys.platform == "win32" else shlex.quote
    return " ".join(quote(str(word)) for word in words)


def _windows_quote(word: str) -> str:
    """Double quotes are the only ones that cmd, PowerShell and Git Bash all know."""
    return word if re.fullmatch(r"[\w./-]+", word) else f'"{word}"'
