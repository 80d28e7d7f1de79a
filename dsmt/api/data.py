"""``dsmt data``: list, download and split corpora."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dsmt.api.arguments import Text, pairs_of
from dsmt.core.files import PathLike
from dsmt.core.progress import log
from dsmt.core.shell import command_line
from dsmt.corpora import catalogue
from dsmt.corpora.splits import as_files, split_pairs, write_files


def list_corpora(pattern: str = "") -> list[catalogue.Listing]:
    """The corpora known by name: all, or those with `pattern` in their name or as a pair."""
    return [
        entry
        for entry in catalogue.corpora()
        if pattern.lower() in entry.name.lower() or pattern in entry.language_pairs
    ]


def download_corpus(
    name: str,
    language_pair: str,
    output: PathLike | None = None,
    *,
    seed: int = 1,
    cache: PathLike | None = None,
) -> list[Path]:
    """Fetch a corpus, once, and write it as ``train.de``, ``train.en``, ``dev.de`` and so on.

    `language_pair` is like ``de-en``, and `output` is ``data/NAME`` by default. A corpus with no
    split of its own is split by `seed`.
    """
    folder = Path("data", name) if output is None else output
    return _announced(catalogue.download(name, language_pair, folder, seed, cache))


def split_corpus(
    source: Text | Iterable[tuple[str, str]],
    target: Text | None = None,
    *,
    output: PathLike,
    dev: int | None = None,
    test: int | None = None,
    seed: int = 1,
    **reading: Any,
) -> list[Path]:
    """Write a bitext as ``train.src``, ``train.tgt``, ``dev.src``…, which share no source.

    `dev` and `test` are 1,000 sentences each by default, or a tenth if that is less.
    """
    splits = split_pairs(pairs_of(source, target, reading), dev, test, seed)
    return _announced(write_files(as_files(splits), output))


def _announced(paths: list[Path]) -> list[Path]:
    train, dev = ([path for path in paths if path.stem == split] for split in ("train", "dev"))
    if train:
        tuning = ["--dev-source", dev[0], "--dev-ref", dev[1]] if dev else []
        log.info("Next: %s", command_line("dsmt", "train", *train, *tuning, "-o", "model"))
    return paths
