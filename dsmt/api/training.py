"""``dsmt train``"""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from dsmt.adapt.translator import Translator
from dsmt.api.arguments import (
    References,
    Text,
    jobs_of,
    lines_of,
    pairs_of,
    parsers_of,
    with_references,
)
from dsmt.api.translation import with_parsers
from dsmt.core.cluster import Cluster, open_cluster
from dsmt.core.errors import DsmtError
from dsmt.core.files import PathLike
from dsmt.core.plugins import PluginFiles, load_plugins
from dsmt.core.progress import log
from dsmt.core.settings import Overrides
from dsmt.formats.bitext import language_record
from dsmt.formats.parsers import Trees
from dsmt.formats.tags import Tagger, majority_tags
from dsmt.model.directory import check_destination, claim_destination, load_model, save_model
from dsmt.model.journal import latest_pairs, read_corrections
from dsmt.model.model import Model
from dsmt.model.recipe import Recipe, load_recipe
from dsmt.pipeline.checks import check_parsers, checked, plugins_of
from dsmt.pipeline.corpus import NothingToCount, TrainingText
from dsmt.pipeline.estimation import Estimation
from dsmt.pipeline.further import FurtherEstimation, check_continuable, corrected, with_corrections
from dsmt.pipeline.room import check_room, needs_of
from dsmt.pipeline.scarcity import inherited_lms
from dsmt.pipeline.stages import Workspace, open_workspace
from dsmt.pipeline.training import Training
from dsmt.text.tokeniser import Tokeniser


def train(
    source: Text | Iterable[tuple[str, str]] | None = None,
    target: Text | None = None,
    *,
    output: PathLike,
    dev_source: Text | None = None,
    dev_references: References | None = None,
    recipe: PathLike | Recipe | None = None,
    settings: Overrides = (),
    plugins: PluginFiles = (),
    tokenized: bool = False,
    alignments: PathLike | None = None,
    monolingual: Text | None = None,
    source_tags: PathLike | Tagger | None = None,
    target_tags: PathLike | Tagger | None = None,
    source_trees: Trees | None = None,
    target_trees: Trees | None = None,
    overlap: Text | None = None,
    base: PathLike | None = None,
    work: PathLike | None = None,
    scheduler: str | None = None,
    jobs: int | None = None,
    seed: int = 1,
    encoding: str = "utf-8",
    **reading: Any,
) -> Translator:
    """Train a system on parallel text, save it in the folder `output`, and return its translator.

    `settings` overrides keys of the `recipe`, which is ``default`` or else that of the model `base`
    to train further, whose corrections join the text. `plugins` are Python files that define
    functions which the recipe names.
    `source_trees` and `target_trees` are CoNLL-U files, ``spacy:NAME`` or a parser of one's own.
    With `overlap`, only pairs that share n-grams with that text are learnt from.
    Finished stages are kept in `work`, so the same call resumes where it stopped. By default that
    is ``OUTPUT.work``, which is deleted once the model is saved.
    `reading` takes ``format``, ``columns`` and ``languages`` for a single file.
    """
    model = None if base is None else load_model(base)
    recipe = _recipe(
        recipe or (model.recipe if model else "default"), settings, plugins, bool(overlap)
    )
    jobs, folder = jobs_of(jobs), Path(output)
    check_seed(seed)
    check_destination(folder)
    if model:
        check_apart(base, folder)
        recipe = inherited_lms(recipe, model.recipe)
        check_continuable(model, recipe)
    corrections = latest_pairs(read_corrections(Path(base))) if base else []
    if source is None and not corrections:
        raise DsmtError("Give the text to train on, or --from a model that has corrections.")
    reading, stated = reading | {"encoding": encoding}, list[tuple[str, str]]()
    pairs = [] if source is None else pairs_of(source, target, reading, stated)
    codes = language_record(
        reading.get("languages"), model and model.record.get("languages"), stated
    )
    dev = dev_lines(dev_source, dev_references, encoding)
    text = TrainingText(
        pairs + corrections,
        model.parts.source.tokenized if model else tokenized,
        *dev,
        monolingual=list(lines_of(monolingual or (), encoding)),
        alignments=None if alignments is None else Path(alignments),
        encoding=encoding,
        parsers=parsers_of(source_trees, target_trees, encoding),
    )
    check_parsers(recipe, text.parsers)
    text = _tagged(text, (source_tags, target_tags), model, encoding)
    selecting = list(lines_of(overlap or (), encoding))
    with (
        open_cluster(scheduler) as cluster,
        claim_destination(folder),
        open_workspace(Path(work or f"{folder.resolve()}.work"), not work) as workspace,
    ):
        recipe = _for_cluster(recipe, cluster) if cluster else recipe
        trained = _trained(text, recipe, model, workspace, folder, selecting, cluster, seed, jobs)
        trained = replace(trained, record=trained.record | codes)
        save_model(with_corrections(trained, corrections, pairs), folder)
        del trained  # it maps the files of the workspace, which Windows could then not delete
    log.info("Saved the model in %s", output)
    return with_parsers(Translator(folder), text.parsers)


def _trained(
    text: TrainingText,
    recipe: Recipe,
    base: Model | None,
    workspace: Workspace,
    output: Path,
    overlap: list[str],
    cluster: Cluster | None,
    seed: int,
    jobs: int,
) -> Model:
    kind = FurtherEstimation if base else Estimation
    try:
        estimation = kind(text, recipe, workspace, seed, jobs, base)
    except NothingToCount:  # a correction may still change the memory
        if not (changed := base and corrected(base, text.pairs)):
            raise
        return changed
    planned = needs_of(estimation.recipe, estimation.size)
    if recipe.check_room:
        check_room(planned, workspace, output)
    training = Training(estimation, overlap, cluster)
    needs = needs_of(training.recipe, estimation.size)
    if recipe.check_room and needs.model > planned.model:  # the alignment asks for less pruning
        check_room(needs, workspace, output)
    return training.run()


def _recipe(
    name: PathLike | Recipe, settings: Overrides, plugins: PluginFiles, has_overlap: bool
) -> Recipe:
    """The recipe with its settings, and a warning of any setting or plug-in that it ignores."""
    defined, plain = load_plugins(plugins), load_recipe(name)
    recipe = checked(load_recipe(plain, settings))
    if not (plain.learns or recipe.learns) and (has_overlap or recipe.learn != plain.learn):
        log.warning("This recipe does not learn on the bitext. Set learn.epochs to make it.")
    if defined and not any(each in defined for each in plugins_of(recipe)):
        names = ", ".join(each.name for each in defined)
        log.warning(
            "The recipe uses none of the plug-in functions (%s). Name one with --set.", names
        )
    return recipe


def _for_cluster(recipe: Recipe, cluster: Cluster) -> Recipe:
    """The recipe with a shard for each thread of the cluster, unless it has its own number."""
    if not recipe.learn.epochs:
        log.warning("This recipe makes no pass over the bitext, so the cluster stays idle.")
    elif recipe.learn.shards == 1:
        return checked(load_recipe(recipe, {"learn.shards": max(cluster.threads, 2)}))
    return recipe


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


def check_seed(seed: int) -> None:
    if seed < 0:
        raise DsmtError(f"The seed cannot be negative, as {seed} is.")


def check_apart(model: Any, output: Path) -> None:
    if output.exists() and output.samefile(model):
        raise DsmtError(f"{output} is also the input. Name a new folder, so that it is kept.")


def _tagged(
    text: TrainingText,
    sources: Iterable[PathLike | Tagger | None],
    base: Model | None,
    encoding: str,
) -> TrainingText:
    tokeniser = Tokeniser()
    split = str.split if text.tokenized else lambda line: [t.text for t in tokeniser.split(line)]
    tags = [
        majority_tags(source, (split(pair[side]) for pair in text.pairs), encoding)
        | (base.parts.tags[side] if base else {})
        for side, source in enumerate(sources)
    ]
    return replace(text, tags=tags)
