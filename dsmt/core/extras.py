"""What to tell a user who lacks the optional packages of an extra.

The message names the packages themselves. ``pip install dsmt[extra]`` would look for dsmt in an
index, and ``pip install .[extra]`` needs a copy of its source.
"""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import requires

from dsmt.core.errors import DsmtError
from dsmt.core.shell import command_line


class MissingExtra(DsmtError):
    """A caller that can do without the extra catches this."""


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Put this around the imports of an extra's packages."""
    try:
        yield
    except ImportError as error:
        declared = (line.partition(";") for line in requires("dsmt") or ())
        packages = [name for name, _, marker in declared if re.search(rf"\b{extra}\b", marker)]
        raise MissingExtra(
            f"This needs dsmt's '{extra}' extra ({error}). Add it to the Python in {sys.prefix} "
            f"with: {command_line('python', '-m', 'pip', 'install', *packages)}"
        ) from None
