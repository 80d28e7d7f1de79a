"""Fetching a file once, checking it, and keeping it in a cache."""

import hashlib
import logging
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

lazy import pooch
lazy import requests

from dsmt.core.errors import DsmtError
from dsmt.core.files import MAX_EXPANSION, PathLike
from dsmt.core.progress import log
from dsmt.core.store import temporary_folder

TIMEOUT = 30.0  # seconds for which a server may be silent
RETRIES = 2


def cache_folder(cache: PathLike | None) -> Path:
    """`cache`, or by default the user's."""
    return Path(cache or pooch.os_cache("dsmt")).expanduser()


def cache_path(url: str, cache: PathLike | None) -> Path:
    """Where the file at `url` is kept."""
    folder = hashlib.sha256(url.encode()).hexdigest()[:16]
    return cache_folder(cache) / folder / urlsplit(url).path.rpartition("/")[2]


def fetch(url: str, checksum: str | None, cache: PathLike | None = None) -> Path:
    """The file at `url`. `checksum` is like ``sha256:…``."""

    def download(*arguments: object) -> None:
        log.info(f"Downloading {url}")
        pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=TIMEOUT)(*arguments)

    pooch.get_logger().setLevel(logging.WARNING)
    path = cache_path(url, cache)
    folder, name = path.parent, path.name
    files = pooch.Pooch(folder, "", {name: checksum}, {name: url}, retry_if_failed=RETRIES)
    try:
        return Path(files.fetch(name, downloader=download))
    except requests.ConnectionError, requests.Timeout:
        raise DsmtError(
            f"Cannot download {url}: {urlsplit(url).hostname} did not answer, or fell silent. "
            "Are you offline? `dsmt demo` needs no network."
        ) from None
    except requests.exceptions.ChunkedEncodingError:
        raise DsmtError(f"Cannot download {url}: the connection keeps breaking off.") from None
    except OSError as error:  # which includes the server's refusals
        raise DsmtError(f"Cannot download {url}: {error}") from None
    except ValueError:
        raise DsmtError(
            f"{url} does not have its published checksum, and was discarded. Try again; if this "
            "persists, the file has changed at its source."
        ) from None


@contextmanager
def unzipped(archive: Path, *members: str) -> Iterator[list[Path]]:
    """Temporary copies of some members, checked against the archive's own CRCs."""
    with temporary_folder(archive.parent) as folder:
        try:
            with zipfile.ZipFile(archive) as opened:
                size = sum(opened.getinfo(member).file_size for member in members)
                if size > MAX_EXPANSION * archive.stat().st_size:
                    raise DsmtError(
                        f"{archive} expands more than {MAX_EXPANSION} times, which text does not."
                    )
                paths = [Path(opened.extract(member, folder)) for member in members]
        except zipfile.BadZipFile, zlib.error, EOFError:
            archive.unlink()
            raise DsmtError(f"{archive.name} is damaged, and was discarded. Try again.") from None
        except (KeyError, OSError) as error:
            raise DsmtError(f"Cannot unpack {archive}: {error}") from None
        yield paths
