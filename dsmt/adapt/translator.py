"""The translator: a model with its corrections, some options, and all that can be asked of them."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Unpack, get_args

from dsmt.adapt.corrected import CorrectedModel
from dsmt.core.errors import DsmtError
from dsmt.core.parallel import all_cores, streaming_batches
from dsmt.core.ragged import Array
from dsmt.model.completion import Completion
from dsmt.model.decoded import Unknown
from dsmt.model.directory import load_model
from dsmt.model.engine import Engine, Options
from dsmt.model.journal import Correction, read_corrections
from dsmt.model.matches import Match
from dsmt.model.model import Model
from dsmt.model.translation import KBestList, Translation
from dsmt.text.language import Language
lazy from dsmt.adapt.student import Lesson

_LINES_A_BATCH, _TRANSLATIONS_A_BATCH = 32, 800


class Translator:
    """Loads a model once. Threads may share it, and see each correction whole or not at all."""

    def __init__(
        self, model: Model | CorrectedModel | str | Path, **options: Unpack[Options]
    ) -> None:
        if isinstance(model, Model):
            model = CorrectedModel(model, None)
        elif not isinstance(model, CorrectedModel):
            model = CorrectedModel(load_model(model), Path(model).resolve())
        self.corrected, self.model = model, model.base  # `model` is as it was trained
        self.options = _checked({"unknown": "guess", "memory": True, "glossary": []}, options)
        _check_direction(self.options["glossary"], self.model.parts.source)
        self._latest_variant: Translator | None = None
        with model.reading() as latest:
            self._latest_engine = Engine(latest, self.options, self)

    def with_options(self, **options: Unpack[Options]) -> Translator:
        """A translator of the same model and corrections, with some options changed."""
        if not options or (changed := _checked(self.options, options)) == self.options:
            return self
        variant = self._latest_variant
        if variant is None or variant.options != changed:
            variant = self._latest_variant = Translator(self.corrected, **changed)
        return variant

    def translate(self, line: str, **options: Unpack[Options]) -> Translation:
        return self.kbest(line, 1, **options)[0]

    def kbest(self, line: str, k: int, **options: Unpack[Options]) -> KBestList:
        """Up to `k` distinct translations, best first."""
        return self.with_options(**options).kbest_all([line], k)[0]

    def kbest_all(self, lines: Sequence[str], k: int, features: bool = False) -> list[KBestList]:
        """The lists of some lines, decoded together, and perhaps with their `features` ready."""
        with self._engine() as engine:
            return engine.kbest_all(lines, k, features)

    def derive(self, line: str, k: int, **options: Unpack[Options]) -> KBestList:
        """Like `kbest`, but by one search of the whole line, which it keeps."""
        with self.with_options(**options)._engine() as engine:
            return engine.derive(line, k)

    def translate_all(
        self, lines: Iterable[str], jobs: int | None = None, **options: Unpack[Options]
    ) -> Iterator[Translation]:
        """Translate on `jobs` threads, in order, yielding each line as soon as it is ready."""
        if isinstance(lines, str):
            raise DsmtError("translate_all takes a list of lines; use translate for one string.")
        translate = partial(self.with_options(**options).kbest_all, k=1)
        jobs = jobs or all_cores()
        found = streaming_batches(translate, lines, jobs, batch_size(lines, jobs))
        return (best for best, *_ in found)

    def complete(self, source: str, prefix: str, **options: Unpack[Options]) -> Completion:
        """The best translation that begins with the `prefix`, which may end within a word."""
        with self.with_options(**options)._engine() as engine:
            return engine.complete(source, prefix)

    def matches(self, line: str, count: int = 3) -> list[Match]:
        """The entries of the memory, corrections included, whose sources are most like a line."""
        if count < 0:
            raise DsmtError(f"count must be 0 or more, not {count}.")
        with self._engine() as engine:
            return engine.matches(line, count)

    def evidence(self, translations: Sequence[Translation]) -> list[list[Array]]:
        with self._engine() as engine:
            return engine.evidence(translations)

    def learn(self, source: str, target: str) -> Lesson:
        """Learn a correction. It is on disk, in the model's folder, when this returns."""
        return self.corrected.learn(source, target)

    @property
    def corrections(self) -> list[Correction]:
        """Those in the model's folder, the oldest first."""
        folder = self.corrected.folder
        if folder and not folder.is_dir():
            raise DsmtError(f"The model's folder, {folder}, has been moved or deleted.")
        return read_corrections(folder) if folder else []

    def withdraw(self, *ids: int) -> None:
        """Delete some corrections, and undo all that was learnt from them."""
        self.corrected.withdraw(ids)

    def refresh(self) -> None:
        """Take up the corrections that others have made or withdrawn since the model was opened."""
        self.corrected.refresh()

    @contextmanager
    def _engine(self) -> Iterator[Engine]:
        with self.corrected.reading() as model:
            engine = self._latest_engine
            if engine.model is not model:
                engine = self._latest_engine = engine.for_version(model)
            yield engine


def corrections_of(model: Translator | str | PathLike[str]) -> list[Correction]:
    """Those of a translator, or of a model's folder, which is not opened for it."""
    return model.corrections if isinstance(model, Translator) else read_corrections(Path(model))


def batch_size(text: object, jobs: int, k: int = 1) -> int:
    """How many lines of a `text` to decode in one call, with `k` translations of each."""
    if jobs == 1 and not isinstance(text, Collection | PathLike):
        return 1  # an iterator may be bound to the caller's thread, as a database's cursor is
    return min(max(_TRANSLATIONS_A_BATCH // max(k, 1), 1), _LINES_A_BATCH)


def _checked(options: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Some options, with those of the `changes` that are not None."""
    for name in changes.keys() - Options.__annotations__:
        raise DsmtError(
            f"There is no option '{name}'. There are {', '.join(Options.__annotations__)}."
        )
    changed = {**options, **{name: value for name, value in changes.items() if value is not None}}
    if changed["unknown"] not in get_args(Unknown):
        raise DsmtError(f"unknown must be one of {', '.join(get_args(Unknown))}.")
    if isinstance(terms := changed["glossary"], str | Path):
        raise DsmtError("A call takes a glossary as a mapping or pairs; dsmt.load reads a file.")
    return changed | {"glossary": list(terms.items() if isinstance(terms, Mapping) else terms)}


def _check_direction(terms: list[tuple[str, str]], language: Language) -> None:
    def known(side: int) -> int:
        return sum(
            all(map(language.vocabulary.__contains__, language.words(pair[side]))) for pair in terms
        )

    if known(1) > 2 * known(0) + 1 and 2 * known(1) > len(terms):
        raise DsmtError(
            "The glossary seems to be the wrong way round: its second column is in the source "
            "language. Swap the columns, or head them 'target' and 'source'."
        )
