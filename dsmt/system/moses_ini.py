"""Reading ``moses.ini``: its sections, its feature lines and their weights."""

import math
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from dsmt.core.errors import DsmtError
from dsmt.core.files import read_lines


class Feature(NamedTuple):
    kind: str
    name: str
    arguments: dict[str, str]
    weights: list[float]  # empty if the file gives none


class MosesIni(NamedTuple):
    path: Path
    sections: dict[str, list[str]]  # all but the features and weights
    features: list[Feature]

    def error(self, message: str) -> DsmtError:
        return DsmtError(f"{self.path}: {message}")

    def integer(self, what: str, text: str) -> int:
        try:
            return int(text)
        except ValueError:
            raise self.error(f"{what} should be a whole number, not '{text}'.") from None

    def file_of(self, feature: Feature) -> Path:
        """A feature's file. Like Moses, this also finds it with ``.gz`` added."""
        if "path" not in feature.arguments:
            raise self.error(f"{feature.name} has no path=.")
        path = self.path.parent / feature.arguments["path"]
        packed = path.with_name(f"{path.name}.gz")
        return packed if packed.exists() and not path.exists() else path


def read_ini(path: Path) -> MosesIni:
    ini = MosesIni(path, _sections(path), [])
    if "feature" not in ini.sections:
        raise ini.error(
            "there is no [feature] section. "
            "Convert an old-style file with Moses' convert-moses-ini-to-v2.perl."
        )
    weights = dict(_weights(ini, line) for line in ini.sections.pop("weight", []))
    unnamed: Counter[str] = Counter()
    for line in ini.sections.pop("feature"):
        kind, *pairs = line.split()
        arguments = {key: value for key, _, value in (pair.partition("=") for pair in pairs)}
        name = arguments.pop("name", "") or f"{kind}{unnamed[kind]}"
        unnamed[kind] += name == f"{kind}{unnamed[kind]}"
        ini.features.append(Feature(kind, name, arguments, weights.pop(name, [])))
    if weights:
        raise ini.error(f"there are weights for {next(iter(weights))}, but no such feature.")
    return ini


def _sections(path: Path) -> dict[str, list[str]]:
    sections: dict[str, list[str]] = {}
    section = None
    for number, raw in enumerate(read_lines(path), 1):
        line = raw.partition("#")[0].strip()
        if line.startswith("[") and line.endswith("]"):
            section = sections.setdefault(line[1:-1], [])
        elif line and section is None:
            raise DsmtError(f"{path}, line {number}: expected a [section]. Is this a moses.ini?")
        elif line and section is not None:
            section.append(line)
    return sections


def _weights(ini: MosesIni, line: str) -> tuple[str, list[float]]:
    name, equals, text = line.partition("=")
    try:
        values = [float(value) for value in text.split()]
    except ValueError:
        values = [math.nan]
    if not equals or not all(map(math.isfinite, values)):
        raise ini.error(f"'{line}' is not a feature's name, '=' and its weights.")
    return name.strip(), values
