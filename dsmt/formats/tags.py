"""Each word's most frequent tag (Liang et al. 2006), from a user's file or from a tagger."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Protocol

from dsmt.core.errors import DsmtError
from dsmt.core.files import PathLike, read_lines
from dsmt.formats.conllu import COLUMNS, tag_of
from dsmt.text.trees import UNSPECIFIED

NLTK = "nltk"


class Tagger(Protocol):
    """What NLTK's taggers are."""

    def tag(self, tokens: list[str]) -> list[tuple[str, str | None]]: ...


def majority_tags(
    source: PathLike | Tagger | None, sentences: Iterable[list[str]], encoding: str = "utf-8"
) -> dict[str, str]:
    """Tags by word in lower case. A tagger reads the `sentences`; ``nltk`` names NLTK's English
    one. A file has a word and its tag on each line, or is CoNLL-U."""
    if source is None:
        return {}
    if source == NLTK:
        source = _english_tagger()
    if isinstance(source, str | os.PathLike):
        tagged: Iterable[tuple[str, str | None]] = _read_tags(source, encoding)
    else:
        tagged = (pair for tokens in sentences for pair in source.tag(tokens))
    votes = Counter((word.lower(), tag) for word, tag in tagged if tag)
    if not votes:
        raise DsmtError(f"{source} gives no word a tag.")
    return dict(pair for pair, _ in reversed(votes.most_common()))


def _read_tags(path: PathLike, encoding: str) -> Iterator[tuple[str, str]]:
    """In CoNLL-U, a range such as ``1-2`` and an empty node such as ``8.1`` are no words, and
    ``#`` begins a comment. In a list, ``#`` is a word like any other if one tag follows it."""
    is_conllu = False
    hashed: list[tuple[str, str]] = []  # comments, if the file proves to be CoNLL-U
    for number, line in enumerate(read_lines(path, encoding), 1):
        fields, columns = line.split(), line.strip().split("\t")
        if line.startswith("#"):
            hashed += [(fields[0], fields[1])] if len(fields) == 2 else []
        elif len(columns) == COLUMNS:
            is_conllu = True
            if columns[0].isdecimal() and tag_of(columns) != UNSPECIFIED:
                yield columns[1], tag_of(columns)
        elif len(fields) == 2:
            yield fields[0], fields[1]
        elif fields:
            raise DsmtError(f"{path}, line {number}: expected a word and its tag, or CoNLL-U.")
    if not is_conllu:
        yield from hashed


def _english_tagger() -> Tagger:
    try:
        from nltk.tag import PerceptronTagger

        return PerceptronTagger()
    except ImportError, LookupError:
        raise DsmtError(
            "NLTK's tagger is not installed. Run pip install nltk, and then "
            "python -m nltk.downloader averaged_perceptron_tagger_eng"
        ) from None
