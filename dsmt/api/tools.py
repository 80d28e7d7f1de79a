"""``dsmt align``, ``dsmt lm`` and ``dsmt extract``: single steps of training."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from dsmt.api.arguments import Text, check_output, jobs_of, lines_of, new_folder, pairs_of
from dsmt.core.errors import DsmtError
from dsmt.core.files import PathLike, write_text
from dsmt.core.ragged import offsets_of
from dsmt.core.settings import Overrides
from dsmt.text.language import Language
lazy from dsmt.adapt.aligning import align_pairs
lazy from dsmt.adapt.translator import Translator
lazy from dsmt.align.links import MAX_SENTENCE_LENGTH
lazy from dsmt.align.pharaoh import format_links, read_links
lazy from dsmt.btu.moses_writer import write_table
lazy from dsmt.btu.phrases import extract_phrases
lazy from dsmt.btu.settings import AS_MOSES
lazy from dsmt.core.progress import log
lazy from dsmt.lm.arpa import write_arpa
lazy from dsmt.lm.automaton import MAX_ORDER
lazy from dsmt.lm.kneser_ney import estimate
lazy from dsmt.model.recipe import Recipe, load_recipe
lazy from dsmt.pipeline.corpus import TrainingText, encode_corpus
lazy from dsmt.pipeline.estimation import align_corpus
lazy from dsmt.report.alignments import Alignment
lazy from dsmt.text.cleaning import report_faults
lazy from dsmt.text.spelling import spellings
lazy from dsmt.text.vocabulary import Vocabulary


def align_words(
    source: Text | Iterable[tuple[str, str]],
    target: Text | None = None,
    output: PathLike | None = None,
    *,
    tokenized: bool = False,
    model: PathLike | None = None,
    tokens: PathLike | None = None,
    settings: Overrides = (),
    jobs: int | None = None,
    overwrite: bool = False,
    **reading: Any,
) -> list[list[tuple[int, int]]] | None:
    """The links that `train` would use, as (source, target) positions from 0.

    They are written to `output`, or else returned. A pair that training skips has none. Raw text
    is split first; the file `tokens` then shows what the positions count, a tab between the sides.
    With a `model`, nothing is trained: the pairs are read and aligned as that model would.
    """
    if model is not None and (settings or tokenized):
        raise DsmtError("A model has its own settings, so --model takes no --set or --tokenized.")
    recipe, jobs = load_recipe("default", settings), jobs_of(jobs)
    for path in filter(None, (output, tokens)):
        check_output(path, overwrite, source, target)
    if tokens and output and Path(tokens).resolve() == Path(output).resolve():
        raise DsmtError("The links and the tokens need a file each.")
    pairs = pairs_of(source, target, reading)
    if model is None:
        corpus = encode_corpus(TrainingText(pairs, tokenized), recipe.cleaning)
        links, usable = align_corpus(corpus, recipe, jobs), corpus.usable
        languages = corpus.source_language, corpus.target_language
    else:
        with Translator(model).corrected.reading() as stored:
            languages = stored.parts.source, stored.parts.target
            *_, links, usable, faults = align_pairs(stored, pairs, jobs)
        report_faults(faults)
    if tokens:
        _write_tokens(pairs, languages, tokens)
    lengths = np.zeros(len(usable), np.int64)
    lengths[usable] = links.lengths
    rows = links._replace(offsets=offsets_of(lengths)).rows()
    if output is None:
        left, right = languages[0].words, languages[1].words
        return [Alignment(row.tolist(), left(s), right(t)) for row, (s, t) in zip(rows, pairs)]
    with write_text(output) as stream:
        stream.writelines(f"{format_links(row)}\n" for row in rows)
    return None


def build_lm(
    text: Text,
    output: PathLike,
    *,
    order: int = 5,
    tokenized: bool = False,
    encoding: str = "utf-8",
    overwrite: bool = False,
) -> None:
    """Write an interpolated modified Kneser-Ney model of `text` as ARPA."""
    if not 1 <= order <= MAX_ORDER:
        raise DsmtError(f"The order must be from 1 to {MAX_ORDER}, not {order}.")
    check_output(output, overwrite, text)
    language, sentences = Language.learn(lines_of(text, encoding), tokenized, has_labels=False)
    if not len(sentences.values):
        raise DsmtError("The text has no words.")
    with write_text(output) as stream:
        write_arpa(estimate(sentences, order), spellings(language), stream)


def extract(
    source: Text,
    target: Text,
    alignments: PathLike,
    output: PathLike,
    *,
    settings: Overrides = (),
    jobs: int | None = None,
    encoding: str = "utf-8",
) -> None:
    """Write ``phrase-table.gz`` and ``reordering-table.gz`` for tokenised text, as Moses would."""
    table, jobs = (
        load_recipe(Recipe.model_validate({"table": AS_MOSES}), settings).table,
        jobs_of(jobs),
    )
    with new_folder(output) as folder:
        pairs = pairs_of(source, target, {"encoding": encoding})
        vocabularies = Vocabulary(), Vocabulary()
        sides = [vocabularies[side].add(pair[side].split() for pair in pairs) for side in range(2)]
        links = read_links(alignments, sides[0].lengths, sides[1].lengths, encoding)
        fits = np.maximum(sides[0].lengths, sides[1].lengths) <= MAX_SENTENCE_LENGTH
        if not fits.all():
            log.warning("Skipped %d pairs of over %d words.", (~fits).sum(), MAX_SENTENCE_LENGTH)
        bitext = sides[0].take(fits), sides[1].take(fits), links.take(fits)
        scratch = folder.parent  # its files delete themselves, but only once they are closed
        counts = extract_phrases(*bitext, np.zeros(fits.sum(), np.int32), table, jobs, scratch)
        write_table(
            counts.table(), vocabularies[0].words, vocabularies[1].words, folder, True, jobs
        )


def _write_tokens(
    pairs: list[tuple[str, str]], languages: tuple[Language, Language], path: PathLike
) -> None:
    with write_text(path) as stream:
        for pair in pairs:
            print(*map(" ".join, map(Language.words, languages, pair)), sep="\t", file=stream)
