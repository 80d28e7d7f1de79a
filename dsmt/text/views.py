"""Ways of seeing a word: as itself, or as something coarser that rare words share.

``word``        the word itself
``class80``     its class among 80 (any number) induced from the training text
``prefix4``     its first 4 letters, in lower case; ``suffix2``, its last 2
``frequent200`` itself if it is among the 200 most frequent words, else its class among 80
``tag``         its most frequent tag, if tags were supplied, else its class among 45

Any other name is that of a user's function from a word to what it is seen as.
"""

import re
from collections.abc import Hashable, Mapping, Sequence
from contextlib import nullcontext
from functools import cache
from typing import NamedTuple

import numpy as np

from dsmt.core.errors import DsmtError
from dsmt.core.plugins import Plugin, Registry
from dsmt.core.ragged import Array, Ragged
from dsmt.text.classes import word_classes
from dsmt.text.stems import pooled_by_ending
from dsmt.text.vocabulary import RESERVED, Vocabulary

VIEW = re.compile(r"(word|tag)|(class|prefix|suffix|frequent)([1-9]\d{0,3})")
_CLASSES_BEHIND_FREQUENT, _CLASSES_FOR_TAGS = 80, 45

view = Registry("view", Plugin, is_reserved=VIEW.fullmatch)


class Views(NamedTuple):
    """Each side's words under each view: int32 [word, view]. Reserved ids stay themselves."""

    source: Array
    target: Array


def plugin_views(names: Sequence[str]) -> list[Plugin]:
    """The user's functions among some views, or an error if one is not defined."""
    try:
        return [view[name] for name in names if not VIEW.fullmatch(name)]
    except DsmtError as error:
        built_in = "word, tag, class80, prefix4, suffix2 and frequent200"
        raise DsmtError(f"{error} The built-in views are like {built_in}.") from None


def view_table(
    names: Sequence[str], vocabulary: Vocabulary, corpus: Ragged, tags: Mapping[str, str]
) -> Array:
    """One side's table of views. `tags` gives each word's tag, and may be empty."""
    size = len(vocabulary)
    counts = np.bincount(corpus.values, minlength=size)
    pools = cache(lambda: pooled_by_ending(vocabulary.words, counts))

    @cache
    def classes(count: int) -> Array:
        """A few contexts would put a rare word in a class by chance, so it goes with its pool."""
        return word_classes(corpus.with_values(pools()[corpus.values]), size, count)[pools()]

    def column(name: str) -> Array:
        kind, number = _parse(name)
        if kind == "word":
            return np.arange(size)
        if kind == "class":
            return classes(number)
        if kind == "frequent":
            frequent = np.argsort(-counts, kind="stable")
            behind = classes(_CLASSES_BEHIND_FREQUENT)
            seen = number + behind
            seen[frequent[:number]] = len(RESERVED) + np.arange(min(number, size))
            return np.where(behind < len(RESERVED), behind, seen)  # absent words are UNKNOWN
        if kind == "tag" and not tags:
            return classes(_CLASSES_FOR_TAGS)
        # Words that share an affix, a tag or a label are all seen as the first of them.
        first: dict[Hashable, int] = {}
        words = list(enumerate(vocabulary.words))[len(RESERVED) :]
        with nullcontext() if kind else view[name].blamed():
            shared = [first.setdefault(_label(name, word, tags), id_) for id_, word in words]
        return np.array([*range(len(RESERVED)), *shared])

    return np.stack([column(name) for name in names], axis=1).astype(np.int32)


def describe_value(
    name: str, value: int, column: Array, vocabulary: Vocabulary, tags: Mapping[str, str]
) -> str:
    """A readable name for `value` of the view `name`, whose table column is `column`."""
    kind, _ = _parse(name)
    if value < len(RESERVED) or kind == "word":
        return vocabulary.words[value]
    if kind in ("prefix", "suffix") or (kind == "tag" and tags) or name in view:
        return str(_label(name, vocabulary.words[value], tags))
    members = vocabulary.decode(np.flatnonzero(column == value)[:4])
    if kind == "frequent" and len(members) == 1:
        return members[0]
    return "{" + " ".join(members[:3]) + (" …}" if len(members) > 3 else "}")


@cache
def _parse(name: str) -> tuple[str, int]:
    """A view's kind and number. A user's view has neither."""
    match = VIEW.fullmatch(name)
    return (match[1] or match[2], int(match[3] or 0)) if match else ("", 0)


def _label(name: str, word: str, tags: Mapping[str, str]) -> Hashable:
    kind, number = _parse(name)
    if kind == "tag":
        return tags.get(word.lower(), "")
    if kind == "prefix":
        return f"{word.lower()[:number]}-"
    return f"-{word.lower()[-number:]}" if kind == "suffix" else view[name].function(word)
