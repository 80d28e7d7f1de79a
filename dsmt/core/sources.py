"""Digests of source code, so that a stored result is reused only by the code that made it."""

import hashlib
import re
import site
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def _file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


# A running process may hold the code as it was when it started, or as it is on disk now.
_FIRST_SEEN = {path: _file_digest(path) for path in _PACKAGE.rglob("*.py")}


def digest_of(paths: Iterable[Path]) -> str:
    """A digest of some files, as they are now and as this process first saw them."""
    digests: list[str] = []
    for path in paths:
        now = _file_digest(path)
        digests += dict.fromkeys([_FIRST_SEEN.setdefault(path, now), now])
    return hashlib.sha256(" ".join(digests).encode()).hexdigest()


def package_digest(packages: Iterable[str]) -> str:
    """A digest of some of dsmt's packages."""
    return digest_of(path for name in packages for path in sorted((_PACKAGE / name).rglob("*.py")))


def users_files(script: Path) -> list[Path]:
    """A script that has been run, the neighbours that it names, and any other imported modules
    that are neither dsmt's nor an installed library's."""
    homes = sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()
    libraries = (*homes, str(_PACKAGE))
    modules = [module for name, module in sys.modules.copy().items() if name != "__main__"]
    files = [getattr(module, "__dict__", {}).get("__file__") or "" for module in modules]
    own = {Path(f) for f in files if not f.startswith(libraries) and Path(f).is_file()}
    named = {name.decode() for name in re.findall(rb"(?:import|from) +(\w+)", script.read_bytes())}
    own.update(path for path in script.resolve().parent.glob("*.py") if path.stem in named)
    return [script, *sorted(own)]
