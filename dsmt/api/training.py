"""``dsmt train``"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from dsmt.api.arguments import References, Text, jobs_of, lines_of, pairs_of, with_references
from dsmt.core.errors import DsmtError
from dsmt.core.files import PathLike
from dsmt.core.progress import log
from dsmt.system.corpus import TrainingText
from dsmt.system.directory import check_destination, claim_destination, save_model
from dsmt.system.recipe import Recipe, load_recipe
from dsmt.system.stages import open_workspace
from dsmt.system.training import Training
from dsmt.system.translator import Translator


def train(
    source: Text | Iterable[tuple[str, str]],
    target: Text | None = None,
    *,
    output: PathLike,
    dev_source: Text | None = None,
    dev_references: References | None = None,
    recipe: PathLike | Recipe = "default",
    settings: Iterable[str] | Mapping[str, Any] = (),
    tokenized: bool = False,
    alignments: PathLike | None = None,
    monolingual: Text | None = None,
    work: PathLike | None = None,
    jobs: int | None = None,
    seed: int = 1,
    encoding: str = "utf-8",
    **reading: Any,
) -> Translator:
    """Train a system on parallel text, save it in the folder `output`, and return its translator.

    `settings` overrides keys of the `recipe`. Finished stages are kept in `work`, by default
    ``OUTPUT.work``, so the same call resumes where it stopped. `reading` takes ``format``,
    ``columns`` and ``languages`` for a bitext in one file.
    """
    recipe, jobs, folder = load_recipe(recipe, settings), jobs_of(jobs), Path(output)
    if seed < 0:
        raise DsmtError(f"The seed cannot be negative, as {seed} is.")
    check_destination(folder)
    dev = dev_lines(dev_source, dev_references, encoding)
    text = TrainingText(
        pairs_of(source, target, reading | {"encoding": encoding}),
        tokenized,
        *dev,
        monolingual=list(lines_of(monolingual or (), encoding)),
        alignments=None if alignments is None else Path(alignments),
    )
    with (
        claim_destination(folder),
        open_workspace(Path(work or f"{folder.resolve()}.work")) as workspace,
    ):
        save_model(Training(text, recipe, workspace, seed, jobs).run(), folder)
        if work is None:  # a folder that the user names may serve other models too
            workspace.discard_others()
    log.info("Saved the model in %s", output)
    return Translator(folder)


def dev_lines(
    source: Text | None, references: References | None, encoding: str
) -> tuple[list[str], list[list[str]]]:
    """The dev sources, and the references of each, without blank lines."""
    if (source is None) != (not references):
        raise DsmtError("A dev set needs both --dev-source and at least one --dev-ref.")
    if source is None:
        return [], []
    rows = [
        (line, kept)
        for line, lines in zip(*with_references(source, references, encoding))
        if line.strip() and (kept := [reference for reference in lines if reference.strip()])
    ]
    if not rows:
        raise DsmtError("The dev set is empty.")
    return [line for line, _ in rows], [kept for _, kept in rows]
