"""Ways of seeing a word: as itself, or as something coarser that rare words share.

``word``        the word itself
``class80``     its class among 80 (any number) induced from the training text
``prefix4``     its first 4 letters, in lower case; ``suffix2``, its last 2
``frequent200`` itself if it is among the 200 most frequent words, else its class among 80
``tag``         its most frequent tag, if tags were supplied, else its class among 45
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from dsmt.core.ragged import Array, Ragged
from dsmt.text.classes import word_classes
from dsmt.text.vocabulary import RESERVED, Vocabulary

VIEW = re.compile(r"(word|tag)|(class|prefix|suffix|frequent)([1-9]\d{0,3})")
_CLASSES_BEHIND_FREQUENT, _CLASSES_FOR_TAGS = 80, 45


class Views(NamedTuple):
    """Each side's words under each view: int32 [word, view]. Reserved ids stay themselves."""

    source: Array
    target: Array


def check_view(name: str) -> str:
    if not VIEW.fullmatch(name):
        raise ValueError(
            f"'{name}' is not a view; write word, tag, class80, prefix4, suffix2 or frequent200"
        )
    return name


def view_table(
    names: Sequence[str], vocabulary: Vocabulary, corpus: Ragged, tags: Mapping[str, str]
) -> Array:
    """One side's table of views. `tags` gives each word's tag, and may be empty."""
    size = len(vocabulary)
    classes = cache(lambda count: word_classes(corpus, size, count))

    def column(name: str) -> Array:
        kind, number = _parse(name)
        if kind == "word":
            return np.arange(size)
        if kind == "class":
            return classes(number)
        if kind == "frequent":
            frequent = np.argsort(-np.bincount(corpus.values, minlength=size), kind="stable")
            behind = classes(_CLASSES_BEHIND_FREQUENT)
            seen = number + behind
            seen[frequent[:number]] = len(RESERVED) + np.arange(min(number, size))
            return np.where(behind < len(RESERVED), behind, seen)  # absent words are UNKNOWN
        if kind == "tag" and not tags:
            return classes(_CLASSES_FOR_TAGS)
        # Words that share an affix or a tag are all seen as the first of them.
        first: dict[str, int] = {}
        words = list(enumerate(vocabulary.words))[len(RESERVED) :]
        shared = [first.setdefault(_part(kind, number, word, tags), id_) for id_, word in words]
        return np.array([*range(len(RESERVED)), *shared])

    return np.stack([column(name) for name in names], axis=1).astype(np.int32)


def describe_value(
    name: str, value: int, column: Array, vocabulary: Vocabulary, tags: Mapping[str, str]
) -> str:
    """A readable name for `value` of the view `name`, whose table column is `column`."""
    kind, number = _parse(name)
    if value < len(RESERVED) or kind == "word":
        return vocabulary.words[value]
    if kind in ("prefix", "suffix") or (kind == "tag" and tags):
        part = _part(kind, number, vocabulary.words[value], tags)
        return {"prefix": f"{part}-", "suffix": f"-{part}", "tag": part}[kind]
    members = vocabulary.decode(np.flatnonzero(column == value)[:4])
    if kind == "frequent" and len(members) == 1:
        return members[0]
    return "{" + " ".join(members[:3]) + (" …}" if len(members) > 3 else "}")


def _parse(name: str) -> tuple[str, int]:
    kind = name.rstrip("0123456789")
    return kind, int(name[len(kind) :] or 0)


def _part(kind: str, number: int, word: str, tags: Mapping[str, str]) -> str:
    if kind == "tag":
        return tags.get(word.lower(), "")
    return word.lower()[:number] if kind == "prefix" else word.lower()[-number:]
