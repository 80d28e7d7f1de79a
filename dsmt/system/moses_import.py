"""A phrase-based Moses system as a model. What would decode differently here is refused by name."""

from pathlib import Path

import numpy as np

from dsmt.btu.moses_reader import read_table
from dsmt.btu.table import ENTERING, LEAVING
from dsmt.core.hashing import empty_table
from dsmt.core.progress import log
from dsmt.features.weights import SparseVector, dense_only
from dsmt.lm.arpa import read_arpa
from dsmt.lm.ensemble import assemble, streams_of
from dsmt.search.model import MAX_DISTORTION
from dsmt.system.model import Generative, Model, Parts, shortlist_for
from dsmt.system.moses_ini import Feature, MosesIni, read_ini
from dsmt.system.recipe import Recipe, validated
from dsmt.text.language import Language
from dsmt.text.views import Views
from dsmt.text.vocabulary import Vocabulary

PENALTIES = ("WordPenalty", "PhrasePenalty", "Distortion", "UnknownWordPenalty")  # in dense order
_TABLES, _REORDERING = ("PhraseDictionaryMemory",), ("LexicalReordering",)
_LMS = ("KENLM", "SRILM", "IRSTLM")
_ORIENTATIONS = {"monotonicity": 2, "msd": 3, "mslr": 4}
_DIRECTIONS = {
    "bidirectional": (ENTERING, LEAVING),
    "backward": (ENTERING,),
    "unidirectional": (ENTERING,),
    "forward": (LEAVING,),
}
_ARGUMENTS = {
    "path",
    "num-features",
    "table-limit",
    "type",
    "order",
    "tuneable",
    "lazyken",
    "load",
    "cache-size",
}
_FIXED_ARGUMENTS = {"factor": "0", "input-factor": "0", "output-factor": "0", "oov-feature": "0"}
_FIXED_SECTIONS = {
    "input-factors": [["0"]],
    "output-factors": [["0"]],
    "inputtype": [["0"]],
    "mapping": [["0 T 0"], ["T 0"]],
    "search-algorithm": [["0"], ["1"]],
}
# These steer Moses' pruning and reporting, not its model.
_HARMLESS_SECTIONS = {
    *("threads", "verbose", "v", "stack", "s", "beam-threshold", "b", "stack-diversity"),
    *("cube-pruning-pop-limit", "cbp", "cube-pruning-diversity", "cube-pruning-lazy-scoring"),
    *("n-best-list", "n-best-factor", "distinct-nbest", "output-hypo-score", "distortion-limit"),
}


def read_moses(path: str | Path, jobs: int) -> Model:
    ini = read_ini(Path(path))
    _refuse_the_unsupported(ini)
    phrases, reordering = _only(ini, _TABLES), _only(ini, _REORDERING)
    if phrases is None:
        raise ini.error("there is no phrase table.")
    lms = [feature for feature in ini.features if feature.kind in _LMS]
    scores = ini.integer(
        "num-features", phrases.arguments.get("num-features", str(len(phrases.weights)))
    )
    orientations, directions = _reordering_type(ini, reordering) if reordering else (0, ())
    weights = _dense_weights(ini, lms, phrases, scores)
    if reordering:
        listed = iter(_named_weights(ini, reordering, orientations * len(directions)))
        for direction in (ENTERING, LEAVING):
            for way in range(orientations):
                weights.append(next(listed) if direction in directions else (f"unused.{way}", 0.0))
    recipe = _recipe(ini, phrases, lms)

    source, target = Vocabulary(), Vocabulary()
    log.info("Reading the tables and language models")
    reordering_file = ini.file_of(reordering) if reordering else None
    table = read_table(
        ini.file_of(phrases), reordering_file, source, target, scores, orientations, directions
    )
    automata = [read_arpa(ini.file_of(lm), target) for lm in lms]
    ensemble = assemble(
        automata, streams_of(list(recipe.lms.values()), recipe.views), empty_table(0)
    )
    views = Views(
        *(np.arange(len(side), dtype=np.int32).reshape(-1, 1) for side in (source, target))
    )
    generative, dense = (
        Generative(table, ensemble, views),
        np.array([weight for _, weight in weights]),
    )
    parts = Parts(
        *(Language(source, tokenized=True), Language(target, tokenized=True)),
        *(generative, shortlist_for(recipe, generative, dense, jobs)),
        *(dense_only(dense), SparseVector.empty().names, [name for name, _ in weights], [{}, {}]),
    )
    return Model(recipe, parts, {"imported": ini.path.name})


def _refuse_the_unsupported(ini: MosesIni) -> None:
    for feature in ini.features:
        if feature.kind not in (*PENALTIES, *_TABLES, *_REORDERING, *_LMS):
            binary = feature.kind.startswith(("PhraseDictionary", "ProbingPT"))
            cure = " Use the text table, as PhraseDictionaryMemory." if binary else ""
            raise ini.error(f"the feature {feature.kind} is not supported.{cure}")
        for key, value in feature.arguments.items():
            if key not in _ARGUMENTS and _FIXED_ARGUMENTS.get(key) != value:
                raise ini.error(f"{key}={value} of {feature.name} is not supported.")
    for section, lines in ini.sections.items():
        spaced = [" ".join(line.split()) for line in lines]
        if section not in _HARMLESS_SECTIONS and spaced not in _FIXED_SECTIONS.get(section, []):
            raise ini.error(f"[{section}] {'; '.join(spaced)} is not supported.")


def _only(ini: MosesIni, kinds: tuple[str, ...]) -> Feature | None:
    found = [feature for feature in ini.features if feature.kind in kinds]
    if len(found) > 1:
        raise ini.error(f"a second {found[1].kind}, {found[1].name}, is not supported.")
    return found[0] if found else None


def _reordering_type(ini: MosesIni, feature: Feature) -> tuple[int, tuple[int, ...]]:
    kind = feature.arguments.get("type", "")
    parts = set(kind.split("-")) - {"wbe", "phrase", "allff"}
    orientations = [_ORIENTATIONS[part] for part in parts & _ORIENTATIONS.keys()]
    directions = [_DIRECTIONS[part] for part in parts & _DIRECTIONS.keys()]
    if parts - _ORIENTATIONS.keys() - _DIRECTIONS.keys() != {"fe"} or len(orientations) != 1:
        raise ini.error(f"the reordering type '{kind}' of {feature.name} is not supported.")
    return orientations[0], directions[0] if directions else _DIRECTIONS["backward"]


def _dense_weights(
    ini: MosesIni, lms: list[Feature], phrases: Feature, scores: int
) -> list[tuple[str, float]]:
    weights = []
    for kind in PENALTIES:
        feature = _only(ini, (kind,)) or Feature(kind, f"{kind}0", {}, [0.0])
        if kind == "UnknownWordPenalty" and not feature.weights:  # Moses never tunes it
            feature = feature._replace(weights=[1.0])
        weights += _named_weights(ini, feature, 1)
    for lm in lms:
        weights += _named_weights(ini, lm, 1)
    return weights + _named_weights(ini, phrases, scores)


def _named_weights(ini: MosesIni, feature: Feature, count: int) -> list[tuple[str, float]]:
    if len(feature.weights) != count:
        raise ini.error(f"{feature.name} needs {count} weights and has {len(feature.weights)}.")
    if count == 1:
        return [(feature.name, feature.weights[0])]
    return [(f"{feature.name}.{place}", weight) for place, weight in enumerate(feature.weights)]


def _recipe(ini: MosesIni, phrases: Feature, lms: list[Feature]) -> Recipe:
    limit = ini.integer("[distortion-limit]", (ini.sections.get("distortion-limit") or ["-1"])[0])
    if not 0 <= limit <= MAX_DISTORTION:
        log.warning("Jumps will be limited to %d words, the most that dsmt allows.", MAX_DISTORTION)
        limit = MAX_DISTORTION
    table_limit = ini.integer("table-limit", phrases.arguments.get("table-limit", "20"))
    settings = {
        "description": "Imported from Moses",
        "table": {"reordering": "word"},
        "lms": {f"{lm.name}": {} for lm in lms},
        "search": {"distortion_limit": limit, "table_limit": table_limit or 2**31},
    }
    if len(settings["lms"]) < len(lms):
        raise ini.error("two language models have the same name.")
    return validated(Recipe, settings)
