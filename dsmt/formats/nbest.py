"""The lines of Moses' n-best format.

A line holds the sentence's number from 0, a translation, its features and its model score:

    0 ||| a small house ||| LM0= -12.5 TranslationModel0= -1.2 -3.4 pp_haus~house= 1 ||| -2.7

As in Moses, a name with an underscore is a sparse feature, which has one value and may be absent.
But one such as ``TM_in`` is dense if it has several values, or is on every line of the file.
Fields after the score, such as word links, are passed over. A translation may itself hold ``|||``.
"""

import html
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from dsmt.core.errors import DsmtError
from dsmt.core.ragged import Array

LARGEST = 1e30  # of a feature or a score

_UNWRITABLE, _ESCAPED = re.compile(r"\|{3,}|[\r\n]"), re.compile(r"(?:&#124;){3,}|&#1[03];")
_LINE = "%d ||| %s ||| %s ||| %.8g"
_SEPARATOR = re.compile(r"(?<!\S)\|\|\|(?!\S)")
_TIGHT_START = re.compile(r"^([0-9]+)\|\|\|")  # as Moses 2 writes it
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)


class Entry(NamedTuple):
    """One line of an n-best file."""

    sentence: int
    text: str
    names: Sequence[str]  # of each dense value; neighbours may share one
    dense: Sequence[float]
    sparse: Mapping[str, float]
    score: float


def format_entry(entry: Entry, keep_underscores: bool = False) -> str:
    """The line, without its end. In names, white space becomes ``~``, a dense name's underscores
    become hyphens unless kept, and a sparse name without an underscore gets one in front. In the
    text, ``|||`` and line ends become character references."""
    parts = [_dense_format(tuple(entry.names), keep_underscores) % tuple(entry.dense)]
    for name, value in entry.sparse.items():
        parts += [_label(name if "_" in name else f"_{name}"), f"{value:.8g}"]
    return _LINE % (entry.sentence, _escaped(entry.text), " ".join(parts), entry.score)


def format_list(
    sentence: int, texts: list[str], names: Sequence[str], dense: Array, scores: list[float]
) -> list[str]:
    """The lines of entries that have only dense features, [entry, feature]."""
    features, rows = _dense_format(tuple(names), False), (dense + 0).tolist()  # -0 + 0 is 0
    return [
        _LINE % (sentence, _escaped(text), features % tuple(row), score)
        for text, row, score in zip(texts, rows, scores)
    ]


def parse_entry(line: str) -> Entry:
    fields = [field.strip() for field in _SEPARATOR.split(_TIGHT_START.sub(r"\1 ||| ", line))]
    # The score is the last field that is one number.
    last = max((at for at, field in enumerate(fields) if _NUMBER.fullmatch(field)), default=0)
    if last < 3 or not re.fullmatch(r"[0-9]{1,18}", fields[0]):
        raise DsmtError("expected 'number ||| translation ||| features ||| score'.")
    names: list[str] = []
    dense: list[float] = []
    sparse: dict[str, float] = {}
    for name, values in _labelled(fields[last - 1].split()):
        if not values:
            raise DsmtError(f"the feature '{name:.40}' has 0 values.")
        if "_" in name and len(values) == 1:
            sparse[name] = sparse.get(name, 0.0) + values[0]
        else:
            names += [name] * len(values)
            dense += values
    text = _ESCAPED.sub(lambda match: html.unescape(match[0]), " ||| ".join(fields[1 : last - 1]))
    return Entry(int(fields[0]), text, names, dense, sparse, _number(fields[last]))


def _escaped(text: str) -> str:
    if text.isprintable() and "|" not in text:
        return text
    return _UNWRITABLE.sub(lambda match: "".join(f"&#{ord(c)};" for c in match[0]), text)


def _labelled(tokens: Iterable[str]) -> list[tuple[str, list[float]]]:
    features: list[tuple[str, list[float]]] = []
    for token in tokens:
        if token.endswith(("=", ":")):  # Moses 1 wrote "lm: -12.5"
            features.append((token[:-1], []))
        elif features:
            features[-1][1].append(_number(token))
        else:
            raise DsmtError(f"expected a feature's name, as in 'LM0= -3.5', not '{token:.40}'.")
    return features


def _number(token: str) -> float:
    if not _NUMBER.fullmatch(token) or abs(float(token)) > LARGEST:
        raise DsmtError(f"'{token:.40}' is not a number between -{LARGEST:g} and {LARGEST:g}.")
    return float(token)


@cache
def _dense_format(names: tuple[str, ...], keep_underscores: bool) -> str:
    bent = names if keep_underscores else (name.replace("_", "-") for name in names)
    return " ".join(
        _label(name).replace("%", "%%") + " %.8g" * len(list(group))
        for name, group in groupby(bent)
    )


def _label(name: str) -> str:
    return "~".join(name.split()) + "="
