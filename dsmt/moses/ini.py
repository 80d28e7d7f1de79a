"""``moses.ini``: its sections, its feature lines and their weights."""

import math
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from dsmt.core.errors import DsmtError
from dsmt.core.files import read_lines, write_text

MAX_LINES = 100_000
LARGEST_WEIGHT = 1e9


class Feature(NamedTuple):
    kind: str
    name: str
    arguments: dict[str, str]
    weights: list[float]  # empty if the file gives none


class MosesIni(NamedTuple):
    path: Path
    sections: dict[str, list[str]]  # all but the features and weights
    features: list[Feature]
    stray_weights: list[str]  # names with weights but no feature line: sparse, or misspelt

    def error(self, message: str) -> DsmtError:
        return DsmtError(f"{self.path}: {message}")

    def integer(self, what: str, text: str) -> int:
        try:
            return int(text)
        except ValueError:
            raise self.error(f"{what} should be a whole number, not '{text}'.") from None

    def file_of(self, feature: Feature) -> Path:
        """A feature's file, relative to the ini file or the current folder. ``.gz`` is optional."""
        name = feature.arguments.get("path")
        if not name:
            raise self.error(f"{feature.name} has no path=.")

        def find(*suffixes: str) -> Path | None:
            bases = self.path.parent, Path()
            paths = (base / f"{name}{suffix}" for base in bases for suffix in suffixes)
            return next(filter(os.path.isfile, paths), None)

        if found := find("", ".gz"):
            return found
        if binary := find(".minlexr", ".binlexr.idx"):
            raise self.error(f"{binary} is binarised. Give {feature.name} the text table instead.")
        raise self.error(f"there is no file {name}. Correct the path= of {feature.name}.")


def read_ini(path: Path, encoding: str = "utf-8") -> MosesIni:
    ini = MosesIni(path, _sections(path, encoding), [], [])
    if "feature" not in ini.sections:
        raise ini.error(
            "there is no [feature] section. "
            "Convert an old-style file with Moses' convert-moses-ini-to-v2.perl."
        )
    weights = dict(_weights(ini, line) for line in ini.sections.pop("weight", []))
    unnamed: Counter[str] = Counter()
    features: dict[str, Feature] = {}
    for line in ini.sections.pop("feature"):
        kind, *pairs = line.split()
        arguments = {key: value for key, _, value in (pair.partition("=") for pair in pairs)}
        if not (name := arguments.pop("name", "")):
            name = f"{kind}{unnamed[kind]}"
            unnamed[kind] += 1
        if name in features:
            raise ini.error(f"two features are called {name}.")
        features[name] = Feature(kind, name, arguments, weights.pop(name, []))
    return ini._replace(features=list(features.values()), stray_weights=list(weights))


def write_ini(path: Path, sections: Mapping[str, object], features: list[Feature]) -> None:
    with write_text(path) as ini:
        ini.writelines(f"[{name}]\n{value}\n\n" for name, value in sections.items())
        ini.write("[feature]\n")
        for kind, name, arguments, _ in features:
            print(kind, f"name={name}", *map("=".join, arguments.items()), file=ini)
        ini.write("\n[weight]\n")
        for feature in features:
            print(f"{feature.name}=", *feature.weights, file=ini)


def _sections(path: Path, encoding: str) -> dict[str, list[str]]:
    sections: dict[str, list[str]] = {}
    section = None
    for number, raw in enumerate(read_lines(path, encoding), 1):
        line = raw.partition("#")[0].strip()
        if number > MAX_LINES:
            raise DsmtError(f"{path} has more than {MAX_LINES:,} lines. Is this a moses.ini?")
        if line.startswith("[") and "]" in line:
            section = sections.setdefault(line[1 : line.index("]")], [])
        elif line and section is None:
            raise DsmtError(f"{path}, line {number}: expected a [section]. Is this a moses.ini?")
        elif line and section is not None:
            section.append(line)
    return {name: lines for name, lines in sections.items() if lines}


def _weights(ini: MosesIni, line: str) -> tuple[str, list[float]]:
    name, equals, text = line.partition("=")
    try:
        values = [float(value) for value in text.split()]
    except ValueError:
        values = [math.nan]
    if not equals or not all(abs(value) <= LARGEST_WEIGHT for value in values):
        raise ini.error(f"'{line:.80}' is not a feature's name, '=' and its weights.")
    return name.strip(), values
