"""Well-known corpora by name: where each lives, and how it becomes parallel plain files."""

import copy
import difflib
import re
from itertools import permutations, zip_longest
from pathlib import Path
from typing import NamedTuple

from dsmt.core.errors import DsmtError
from dsmt.core.files import PathLike, read_lines
from dsmt.core.progress import log
from dsmt.corpora.downloads import fetch, unzipped
from dsmt.corpora.splits import Files, as_files, split_pairs, write_files
from dsmt.formats.bitext import read_pairs
from dsmt.formats.input_settings import Pair

MULTI30K_URL = (
    "https://raw.githubusercontent.com/multi30k/dataset/"
    "a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw"
)
MULTI30K_LANGUAGES = ("cs", "de", "en", "fr")
MULTI30K_SHA256 = {
    "train": {
        "cs": "a65adb8b32e3bc664f21ecba7a6e7f6950fd1f405e135f7c312faabdb6255077",
        "de": "726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6",
        "en": "d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f",
        "fr": "622e75069e9f4c577425c4f277116ce66e63a2401c0a2312d90073cb12379a3c",
    },
    "val": {
        "cs": "b63226e05c4bd5dd6a42897d74b86a1b9d2c31498252c572b1ea7f7996927fcc",
        "de": "f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a",
        "en": "14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28",
        "fr": "ca3106f1a72390591d25f6c45cb4cd39dec4cd3f123e099748a3ce5256c160e9",
    },
    "test_2016_flickr": {
        "cs": "200a4a74cc9560f051924abb9803be008d1908d77f747e9141aeb86dfd2797f1",
        "de": "9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8",
        "en": "611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9",
        "fr": "6d326e188d259fb1d04ac19eae3af956559b3a0b93d7635e56c90987c40c8b90",
    },
}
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
    from sacrebleu.dataset import DATASETS

    def among(*languages: str) -> tuple[str, ...]:
        return tuple(map("-".join, permutations(languages, 2)))

    return [
        Listing("multi30k", "29,000 image captions, with dev and test", among(*MULTI30K_LANGUAGES)),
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
    if name == "multi30k":
        files = _multi30k(languages, cache)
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


def _multi30k(languages: Pair, cache: PathLike | None) -> Files:
    files = {}
    for split, (stem, checksums) in zip(("train", "dev", "test"), MULTI30K_SHA256.items()):
        for code in languages:
            path = fetch(f"{MULTI30K_URL}/{stem}.{code}.gz", f"sha256:{checksums[code]}", cache)
            files[f"{split}.{code}"] = list(read_lines(path))
    return files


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
    from sacrebleu.dataset import DATASETS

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
