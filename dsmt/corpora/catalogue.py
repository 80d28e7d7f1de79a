"""Well-known corpora by name: where each lives, and how it becomes parallel plain files."""

import copy
import difflib
import re
from itertools import permutations, zip_longest
from pathlib import Path
from typing import NamedTuple

lazy from sacrebleu.dataset import DATASETS

from dsmt.core.errors import DsmtError
from dsmt.core.files import PathLike, read_lines
from dsmt.core.progress import log
from dsmt.corpora.downloads import fetch, unzipped
from dsmt.corpora.registry import registry
from dsmt.corpora.splits import Files, as_files, split_pairs, write_files
from dsmt.formats.bitext import read_pairs
from dsmt.formats.input_settings import Pair

COMTRANS_URL = (
    "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora/comtrans.zip"
)
COMTRANS_SHA256 = "95a334f6bd910d2271d159bf53c5ce08516be3fa1cceb32521232c21dd2131f9"
OPUS_URL = "https://object.pouta.csc.fi"

_OPUS_NAME = re.compile(r"opus/(\w[\w.-]*)/(v[\w.-]+)")
_LANGUAGE_PAIR = re.compile(r"(\w+)-(\w+)")


class Listing(NamedTuple):
    name: str
    description: str
    language_pairs: tuple[str, ...] = ()  # empty where only the server knows


def corpora() -> list[Listing]:
    """What `download` knows by name. Any other ``opus/CORPUS/VERSION`` works too."""

    def among(*languages: str) -> tuple[str, ...]:
        return tuple(map("-".join, permutations(languages, 2)))

    return [
        *(Listing(c.name, c.description, among(*c.languages)) for c in registry().values()),
        Listing("comtrans", "NLTK's sample of Europarl, tokenised", among("de", "en", "fr")),
        Listing("opus/Tatoeba/v2023-04-12", "Short everyday sentences"),
        Listing("opus/TED2020/v1", "Transcripts of talks"),
        Listing("opus/News-Commentary/v16", "Political and economic commentary"),
        Listing("opus/Europarl/v8", "Proceedings of the European Parliament"),
        Listing("opus/Books/v1", "Books out of copyright"),
        *(
            Listing(f"sacrebleu/{name}", dataset.description or "", tuple(dataset.langpairs))
            for name, dataset in DATASETS.items()
        ),
    ]


def download(
    name: str, language_pair: str, folder: PathLike, seed: int = 1, cache: PathLike | None = None
) -> list[Path]:
    """Write a corpus into `folder` as ``train.de``, ``train.en``, ``dev.de`` and so on.

    `language_pair` is like ``de-en``. A corpus with no split of its own is split by `seed`.
    """
    languages = _languages(name, language_pair)
    if corpus := next((each for each in registry().values() if each.name == name), None):
        names = corpus.files(languages)
        texts = corpus.read(names, cache)
        files = {file: texts[file] for file in names}
    elif name.startswith("sacrebleu/"):
        files = _test_set(name.removeprefix("sacrebleu/"), language_pair, languages, cache)
    else:
        first, second = sorted(languages)  # both keep one archive for the two directions
        if name == "comtrans":
            pairs = _comtrans(first, second, cache)
        else:
            pairs = _opus(name, first, second, cache)
        if first != languages[0]:
            pairs = [(source, target) for target, source in pairs]
        files = as_files(split_pairs(pairs, seed=seed), languages)
    return write_files(files, folder)


def _languages(name: str, language_pair: str) -> Pair:
    entries = {entry.name: entry for entry in corpora()}
    if name not in entries and not _OPUS_NAME.fullmatch(name):
        nearest = difflib.get_close_matches(name, entries, 1, cutoff=0)[0]
        raise DsmtError(f"No corpus is called '{name}'. The nearest name is {nearest}.")
    known = entries[name].language_pairs if name in entries else ()
    if known and language_pair not in known:
        raise DsmtError(f"{name} has no '{language_pair}'. It has {', '.join(known)}.")
    match = _LANGUAGE_PAIR.fullmatch(language_pair)
    if not match or match[1] == match[2]:
        raise DsmtError(f"'{language_pair}' is not a pair of languages. Write one like de-en.")
    return match[1], match[2]


def _comtrans(first: str, second: str, cache: PathLike | None) -> list[Pair]:
    """As NLTK reads it: Latin-1; a sentence, its translation, then a line of links."""
    archive = fetch(COMTRANS_URL, f"sha256:{COMTRANS_SHA256}", cache)
    pairs: list[Pair] = []
    block: list[str] = []
    with unzipped(archive, f"comtrans/alignment-{first}-{second}.txt") as (path,):
        for line in read_lines(path, "latin-1"):
            if re.fullmatch(r"\d+-\d+( +\d+-\d+)* *", line):
                pairs += [(block[-2], block[-1])] if len(block) > 1 else []
                block = []
            elif line.strip() and not line.startswith("="):
                block.append(line.strip())
    return pairs


def _opus(name: str, first: str, second: str, cache: PathLike | None) -> list[Pair]:
    _, corpus, version = name.split("/")
    pair = f"{first}-{second}"
    archive = fetch(f"{OPUS_URL}/OPUS-{corpus}/{version}/moses/{pair}.txt.zip", None, cache)
    log.info("No checksum is on record for OPUS; the archive is checked against its own CRCs.")
    with unzipped(archive, f"{corpus}.{pair}.{first}", f"{corpus}.{pair}.{second}") as paths:
        return list(read_pairs(paths[0], paths[1]))


def _test_set(name: str, language_pair: str, languages: Pair, cache: PathLike | None) -> Files:
    """The source, and each reference: ``test.en``, ``test.2.en``…"""
    # Fetch the archives here, since sacrebleu would cache one that failed its checksum.
    dataset = copy.copy(DATASETS[name])
    archives = zip_longest(dataset.data or (), dataset.md5 or ())
    dataset.data = [fetch(url, md5 and f"md5:{md5}", cache).as_uri() for url, md5 in archives]
    try:
        paths = dataset.get_source_file(language_pair), *dataset.get_reference_files(language_pair)
    except OSError as error:
        raise DsmtError(f"sacrebleu cannot unpack {name}: {error}") from None
    names = [f"test.{code}" for code in languages]
    names += [f"test.{number}.{languages[1]}" for number in range(2, len(paths))]
    return {name: list(read_lines(path)) for name, path in zip(names, paths)}
