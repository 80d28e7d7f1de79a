"""``dsmt serve``"""

import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from dsmt.adapt.corrected import CorrectedModel, why_it_cannot_learn
from dsmt.adapt.translator import Translator
from dsmt.api.arguments import is_file, jobs_of
from dsmt.api.translation import load
from dsmt.core.errors import DsmtError
from dsmt.core.extras import needing_extra
from dsmt.core.files import PathLike
from dsmt.core.plugins import PluginFiles
from dsmt.core.progress import log
from dsmt.formats.input_settings import InputSettings, Pair
from dsmt.formats.language_codes import LANGUAGE_TAG
from dsmt.formats.parsers import Trees
from dsmt.model.recipe import validated
from dsmt.server.pairs import Pairs, Served

if TYPE_CHECKING:
    from dsmt.server.running import Server


def serve(
    models: PathLike | Translator | Sequence[PathLike | Translator],
    *,
    languages: str | Sequence[str] | Sequence[Pair] = (),
    host: str = "127.0.0.1",
    port: int = 5000,
    api_key: str | None = None,
    learn: bool = False,
    source_trees: Trees | None = None,
    target_trees: Trees | None = None,
    plugins: PluginFiles = (),
    jobs: int | None = None,
    wait: bool = True,
) -> "Server":  # noqa: UP037 (so that `inspect.signature` works without the extra)
    """Serve models by LibreTranslate's interface, with a page for translators at the root.

    `languages` has a pair such as ``"en,de"`` for each model, or for each that does not know its
    own. A `host` other than loopback needs an `api_key`, by default the environment's
    ``DSMT_API_KEY``. With `learn`, ``/suggest`` teaches the model. Port 0 is any that is free.
    If `wait` is false this returns at once, and the server runs until it is closed.
    """
    with needing_extra("server"):
        import python_multipart  # noqa: F401 (Starlette would miss it only at the first form)

        from dsmt.server import access, app, calls, running

    key = (os.environ.get(access.KEY_VARIABLE) or None) if api_key is None else api_key
    access.check_address(host, key)
    jobs = jobs_of(jobs)
    given: Any = [models] if is_file(models) or isinstance(models, Translator) else models
    with ExitStack() as on_failure:
        listener = on_failure.enter_context(running.listen(host, port))
        opened = partial(
            load, source_trees=source_trees, target_trees=target_trees, plugins=plugins
        )
        served = _served(list(map(opened, given)), _pairs(languages))
        for each in served:
            if learn:
                _check_learning(each.translator)
            _rehearse(each.translator, learn)
        answers = calls.Calls(Pairs(served), learn, key is not None)
        server = running.Server(app.make_app(answers, key, jobs), listener)
        on_failure.pop_all()
    names = ", ".join(f"{each.source} to {each.target}" for each in served)
    log.info("Serving %s%s at %s", names, ", and learning," * learn, server.url)
    if wait:
        with server:
            server.wait()
    return server


def _pairs(languages: Any) -> list[Pair]:
    is_one = isinstance(languages, str) or (
        languages and all(isinstance(each, str) and "," not in each for each in languages)
    )
    pairs: list[Any] = [
        validated(InputSettings, {"languages": each}).languages
        for each in ([languages] if is_one else languages or ())
    ]
    for code in (code for pair in pairs for code in pair):
        if code == "auto" or not LANGUAGE_TAG.fullmatch(code):
            raise DsmtError(f"--languages takes codes like de or pt-BR, not '{code}'.")
    return pairs


def _served(translators: list[Translator], given: list[Pair]) -> list[Served]:
    if not translators:
        raise DsmtError("Give a model to serve.")
    known = [each.model.record.get("languages") for each in translators]
    if len(given) == len(translators):
        pairs = given
    elif len(given) == known.count(None):
        rest = iter(given)
        pairs = [(pair[0], pair[1]) if pair else next(rest) for pair in known]
    elif given:
        raise DsmtError("Give --languages once for each model, or for each that lacks its own.")
    else:
        name = _name(translators[known.index(None)])
        raise DsmtError(f"{name} does not know its languages. Name them, as in --languages en,de.")
    spelt = [",".join(pair).lower().replace("_", "-") for pair in pairs]
    for pair in (pair for pair in spelt if spelt.count(pair) > 1):
        raise DsmtError(f"Two models translate {pair}. Tell them apart with --languages.")
    return [Served(*pair, translator) for pair, translator in zip(pairs, translators)]


def _check_learning(translator: Translator) -> None:
    if reason := why_it_cannot_learn(translator.model):
        raise DsmtError(f"{_name(translator)} cannot learn from corrections: {reason}.")
    folder = translator.corrected.folder
    if not (folder and os.access(folder, os.W_OK)):
        raise DsmtError(f"{_name(translator)} needs a folder that it can write corrections in.")


def _rehearse(translator: Translator, learn: bool) -> None:
    """Load or compile the kernels now, so that no client waits for that."""
    parts = translator.model.parts
    line, target = (" ".join(side.vocabulary.words[-3:]) for side in (parts.source, parts.target))
    if learn:
        with TemporaryDirectory() as folder:  # the model's own stays as it is
            double = Translator(CorrectedModel(translator.model, Path(folder)), memory=False)
            double.learn(line, target)
            _rehearse(double, learn=False)
    _ = translator.translate(line).confidence, translator.matches(line)
    with suppress(DsmtError):  # not every family completes
        translator.complete(line, "a b")


def _name(translator: Translator) -> str:
    return str(translator.corrected.folder or "The model")
