"""``dsmt import`` and ``dsmt export``"""

from pathlib import Path

from dsmt.api.arguments import jobs_of, new_folder
from dsmt.core.files import PathLike
from dsmt.core.progress import log
from dsmt.system.directory import check_destination, load_model, save_model
from dsmt.system.moses_export import write_moses
from dsmt.system.moses_import import read_moses
from dsmt.system.translator import Translator


def import_moses(ini: PathLike, output: PathLike, *, jobs: int | None = None) -> Translator:
    """Turn a phrase-based Moses system with text tables and ARPA files into a model."""
    check_destination(Path(output))
    save_model(read_moses(ini, jobs_of(jobs)), output)
    return Translator(output)


def export_moses(model: PathLike, output: PathLike) -> list[str]:
    """Write a model's dense system as ``moses.ini``, tables and ARPA. Return what was left out."""
    with new_folder(output) as folder:
        left_out = write_moses(load_model(model), folder)
    for what in left_out:
        log.warning("Left out: %s.", what)
    return left_out
