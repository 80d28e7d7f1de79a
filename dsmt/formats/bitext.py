"""Sentence pairs from two parallel files or one file of pairs."""

from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path

from dsmt.core.errors import DsmtError
from dsmt.core.files import MAX_LINE_LENGTH, PathLike, display_name, read_lines
from dsmt.core.progress import log
from dsmt.formats.input_settings import Format, InputSettings, Pair
from dsmt.formats.memories import read_po, read_tmx, read_xliff
from dsmt.formats.tables import SAMPLE_LINES, read_json_lines, read_table, read_terms

_FORMATS: dict[str, Format] = {
    ".tsv": "tsv",
    ".tab": "tsv",
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".tmx": "tmx",
    ".xlf": "xliff",
    ".xliff": "xliff",
    ".sdlxliff": "xliff",
    ".po": "po",
    ".pot": "po",
}
_MEMORIES = {"tmx": read_tmx, "xliff": read_xliff, "po": read_po}
_COMPRESSED = (".gz", ".bz2", ".xz")
_SPREADSHEETS = (".xlsx", ".xls", ".ods")


def read_pairs(
    source: PathLike, target: PathLike | None = None, settings: InputSettings | None = None
) -> Iterator[Pair]:
    """The pairs of two files with a sentence a line, or of `source` alone. No side holds an LF."""
    settings = settings or InputSettings()
    pairs = _one_file(source, settings) if target is None else _two_files(source, target, settings)
    has_text = False
    for pair in pairs:
        has_text = has_text or all(map(str.strip, pair))
        yield pair
    if not has_text:
        names = " and ".join(display_name(path) for path in (source, target) if path is not None)
        raise DsmtError(f"{names}: found no sentence with a translation.")


def _two_files(source: PathLike, target: PathLike, settings: InputSettings) -> Iterator[Pair]:
    if settings.format or settings.columns or settings.languages:
        raise DsmtError(
            "--format, --columns and --languages describe one file of pairs, but two are given."
        )
    if str(source) == str(target) == "-":
        raise DsmtError("Only one side can come from standard input.")
    pairs = zip_longest(*(read_lines(path, settings.encoding) for path in (source, target)))
    source_count = target_count = 0
    has_surplus = False  # text in one file, past the other's end
    for source_line, target_line in pairs:
        source_count += source_line is not None
        target_count += target_line is not None
        if source_count == target_count:
            yield source_line, target_line
        elif (source_line or target_line or "").strip():
            has_surplus = True
    if has_surplus:
        raise DsmtError(
            f"{display_name(source)} has {source_count:,} lines but {display_name(target)} has "
            f"{target_count:,}. Each line of one must translate the same line of the other."
        )


def read_glossary(path: PathLike, settings: InputSettings) -> list[Pair]:
    has_options = settings.format or settings.columns or settings.languages
    if has_options or _format_by_name(path) in (*_MEMORIES, "jsonl"):
        return [pair for pair in read_pairs(path, None, settings) if all(pair)]
    return list(read_terms(list(read_lines(path, settings.encoding)), display_name(path)))


def _format_by_name(path: PathLike) -> Format | None:
    suffixes = [suffix.lower() for suffix in Path(path).suffixes]
    suffix = next((suffix for suffix in reversed(suffixes) if suffix not in _COMPRESSED), "")
    if suffix in _SPREADSHEETS:
        raise DsmtError(f"{path}: save the sheet as CSV in UTF-8, and give that file.")
    return _FORMATS.get(suffix)


def _one_file(path: PathLike, settings: InputSettings) -> Iterator[Pair]:
    name, by_name = display_name(path), _format_by_name(path)
    format_ = settings.format or by_name
    if format_ in _MEMORIES:
        if settings.columns:
            raise DsmtError(f"{name} has no columns. Choose its sides with --languages.")
        pairs = _translated(_MEMORIES[format_](path, settings), name)
    else:
        lines = read_lines(path, settings.encoding)
        sample = list(islice(lines, SAMPLE_LINES))
        if len(sample) == 1 and "\r" in sample[0]:
            raise DsmtError(f"{name}: its rows end in CR alone. Save it with LF or CRLF line ends.")
        format_, lines = format_ or _recognise(sample, name), chain(sample, lines)
        if format_ == "jsonl":
            pairs = read_json_lines(lines, name, settings)
        else:
            pairs = read_table(lines, name, format_, settings)
    for number, (source, target) in enumerate(pairs, 1):
        if max(len(source), len(target)) > MAX_LINE_LENGTH:
            raise DsmtError(f"{name}, pair {number}: longer than {MAX_LINE_LENGTH:,} characters.")
        yield source.replace("\n", " "), target.replace("\n", " ")


def _recognise(sample: list[str], name: str) -> Format:
    """The one format that most of a file's first lines look like."""
    lines = [line for line in sample if line.strip()]
    votes: dict[Format, int] = {
        "tsv": sum("\t" in line for line in lines),
        "pipes": sum("|||" in line for line in lines),
        "jsonl": sum(line.startswith('{"') for line in lines),
    }
    likely = [format_ for format_, count in votes.items() if 2 * count > len(lines)]
    if lines and len(likely) != 1:
        raise DsmtError(
            f"{name}: cannot tell how it holds its pairs. Give the translations as a second file, "
            "or name the layout with --format tsv, csv, pipes, jsonl, tmx, xliff or po."
        )
    return likely[0] if lines else "tsv"


def _translated(units: Iterator[Pair], name: str) -> Iterator[Pair]:
    """A memory's units have no line numbers to keep in step, so the empty ones can go."""
    skipped = 0
    for unit in units:
        if all(map(str.strip, unit)):
            yield unit
        else:
            skipped += 1
    if skipped:
        log.warning(f"{name}: left out {skipped:,} of its units, which are not translated.")
