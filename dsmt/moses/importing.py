"""A phrase-based Moses system as a model. What would decode differently here is refused by name."""

from pathlib import Path

import numpy as np

from dsmt.btu.moses_reader import read_table
from dsmt.btu.table import ENTERING, LEAVING
from dsmt.core.hashing import empty_table
from dsmt.core.progress import log
from dsmt.features.weights import SparseVector, dense_only
from dsmt.lm.arpa import arpa_order, read_arpa
from dsmt.lm.ensemble import assemble, streams_of
from dsmt.model.model import Generative, Model, Parts, layout_of, packed_names, shortlist_for
from dsmt.model.recipe import Recipe, validated
from dsmt.moses.ini import Feature, MosesIni, read_ini
from dsmt.search.model import MAX_DISTORTION
from dsmt.text.language import Language
from dsmt.text.views import Views
from dsmt.text.vocabulary import Vocabulary

PENALTIES = {
    "WordPenalty": "words",
    "PhrasePenalty": "phrases",
    "Distortion": "distortion",
    "UnknownWordPenalty": "unknown_words",
}
_TABLES, _REORDERING = ("PhraseDictionaryMemory",), ("LexicalReordering",)
_LMS = ("KENLM", "SRILM", "IRSTLM")
ORIENTATION_COUNTS = {"monotonicity": 2, "msd": 3, "mslr": 4}
_DIRECTIONS = {
    "bidirectional": (ENTERING, LEAVING),
    "backward": (ENTERING,),
    "unidirectional": (ENTERING,),
    "forward": (LEAVING,),
}
_ARGUMENTS = {
    *("path", "num-features", "table-limit", "type", "order"),
    # These have no bearing on scores.
    *("tuneable", "tuneable-components", "filterable", "verbosity"),
    *("lazyken", "load", "cache-size"),
}
_FIXED_ARGUMENTS = {"factor": "0", "input-factor": "0", "output-factor": "0", "oov-feature": "0"}
_FIXED_SECTIONS = {
    "input-factors": ["0"],
    "output-factors": ["0"],
    "inputtype": ["0"],
    "mapping": ["0 T 0", "T 0"],
    "search-algorithm": ["0", "1"],
    "factor-delimiter": ["|"],
    "xml-input": ["pass-through"],
}
_SWITCHES = {  # harmless while they are off
    *("drop-unknown", "mark-unknown", "monotone-at-punctuation", "early-distortion-cost"),
    *("minimum-bayes-risk", "lminimum-bayes-risk", "consensus-decoding", "lmodel-oov-feature"),
}
# These steer Moses' pruning and reporting, not its model.
_HARMLESS_SECTIONS = {
    *("stack", "s", "beam-threshold", "b", "stack-diversity", "early-discarding-threshold"),
    *("cube-pruning-pop-limit", "cbp", "cube-pruning-diversity", "cube-pruning-lazy-scoring"),
    *("cube-pruning-deterministic-search", "max-trans-opt-per-coverage", "max-partial-trans-opt"),
    *("n-best-list", "n-best-factor", "labeled-n-best-list", "distinct-nbest", "output-hypo-score"),
    *("print-alignment-info", "print-alignment-info-in-n-best", "alignment-output-file"),
    *("threads", "verbose", "v", "description", "no-cache", "minphr-memory", "minlexr-memory"),
}
_READ_SECTIONS = {"distortion-limit", "max-phrase-length"}
_CURES = {
    "drop-unknown": " Remove it, and translate with --unknown drop.",
    "mark-unknown": " Remove it, and translate with --unknown mark.",
}
# Moses finds hierarchical reordering's blocks by a stack, and we by the covered words. A feature
# of this name was exported from here, or is meant to be judged as here.
BY_COVERAGE = "ReorderingByCoverage"
MAX_SCORES = 1000
_THRESHOLD = 5.0  # on a dev set, this search scored as well as Moses2 at pop limit 400
NO_TABLE_LIMIT = 2**31


def read_moses(path: str | Path, jobs: int, encoding: str = "utf-8") -> Model:
    ini = read_ini(Path(path), encoding)
    _refuse_the_unsupported(ini)
    phrases, reordering = _only(ini, _TABLES), _only(ini, _REORDERING)
    if phrases is None:
        raise ini.error("there is no phrase table.")
    lms = [feature for feature in ini.features if feature.kind in _LMS]
    scores = _score_count(ini, phrases)
    orientations, directions = _reordering_type(ini, reordering) if reordering else (0, ())
    weights = _dense_weights(ini, lms, phrases, scores)
    if reordering:
        listed = iter(_named_weights(ini, reordering, orientations * len(directions)))
        for direction, group in ((ENTERING, "enter"), (LEAVING, "leave")):
            weights[group] = [
                next(listed) if direction in directions else (f"unused.{way}", 0.0)
                for way in range(orientations)
            ]
    recipe = _recipe(ini, phrases, lms, _is_hierarchical(reordering))
    tables = ini.file_of(phrases), ini.file_of(reordering) if reordering else None
    arpas = [_arpa_of(ini, lm, encoding) for lm in lms]

    log.info("Reading the tables and language models")
    source, target = Vocabulary(), Vocabulary()
    table = read_table(*tables, source, target, scores, orientations, directions, encoding)
    _check_phrase_length(ini, table.longest_source)
    automata = [read_arpa(arpa, target, encoding) for arpa in arpas]
    streams = streams_of(list(recipe.lms.values()), recipe.views)
    views = Views(
        *(np.arange(len(side), dtype=np.int32).reshape(-1, 1) for side in (source, target))
    )
    generative = Generative(table, assemble(automata, streams, empty_table(0)), views)
    named = [each for group in layout_of(recipe, table).groups for each in weights.get(group, ())]
    dense = np.array([weight for _, weight in named])
    parts = Parts(
        source=Language(source, tokenized=True),
        target=Language(target, tokenized=True),
        generative=generative,
        shortlist=shortlist_for(recipe, generative, dense, jobs),
        weights=dense_only(dense),
        weight_names=packed_names(SparseVector.empty()),
        dense_names=[name for name, _ in named],
        tags=[{}, {}],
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
        value = "; ".join(" ".join(line.split()) for line in lines)
        allowed = ["0", "false", "no"] if section in _SWITCHES else _FIXED_SECTIONS.get(section, [])
        if section not in _HARMLESS_SECTIONS | _READ_SECTIONS and value not in allowed:
            raise ini.error(f"[{section}] {value:.80} is not supported.{_CURES.get(section, '')}")
    if ini.stray_weights:
        raise ini.error(f"there are weights for {ini.stray_weights[0]}, but no such feature.")


def _score_count(ini: MosesIni, phrases: Feature) -> int:
    count = phrases.arguments.get("num-features", str(len(phrases.weights)))
    if not 1 <= (scores := ini.integer("num-features", count)) <= MAX_SCORES:
        raise ini.error(f"{phrases.name} needs num-features= from 1 to {MAX_SCORES}.")
    return scores


def _arpa_of(ini: MosesIni, lm: Feature, encoding: str) -> Path:
    """KenLM passes over ``order=``, but the other toolkits cut the model down to it."""
    path = ini.file_of(lm)
    if lm.kind != "KENLM":
        order = arpa_order(path, encoding)
        if ini.integer("order", lm.arguments.get("order", str(order))) < order:
            raise ini.error(f"an order= below its file's, {order}, is not supported for {lm.name}.")
        log.warning("%s is read as KENLM, which may score unknown words otherwise.", lm.name)
    return path


def _check_phrase_length(ini: MosesIni, longest: int) -> None:
    for line in ini.sections.get("max-phrase-length", []):
        if ini.integer("[max-phrase-length]", line) < longest:
            raise ini.error(
                f"[max-phrase-length] {line} is not supported: the table has longer phrases."
            )


def _only(ini: MosesIni, kinds: tuple[str, ...]) -> Feature | None:
    found = [feature for feature in ini.features if feature.kind in kinds]
    if len(found) > 1:
        raise ini.error(f"a second {found[1].kind}, {found[1].name}, is not supported.")
    return found[0] if found else None


def _is_hierarchical(reordering: Feature | None) -> bool:
    return reordering is not None and "hier" in reordering.arguments.get("type", "").split("-")


def _reordering_type(ini: MosesIni, feature: Feature) -> tuple[int, tuple[int, ...]]:
    kind = feature.arguments.get("type", "")
    parts = set(kind.split("-")) - {"wbe", "phrase", "hier", "allff"}
    if _is_hierarchical(feature) and feature.name != BY_COVERAGE:
        raise ini.error(
            f"the reordering type '{kind}' of {feature.name} is not supported. To accept dsmt's "
            f"own test of hierarchical orientation in its place, call the feature {BY_COVERAGE}."
        )
    orientations = [ORIENTATION_COUNTS[part] for part in parts & ORIENTATION_COUNTS.keys()]
    directions = [_DIRECTIONS[part] for part in parts & _DIRECTIONS.keys()]
    if parts - ORIENTATION_COUNTS.keys() - _DIRECTIONS.keys() != {"fe"} or len(orientations) != 1:
        raise ini.error(f"the reordering type '{kind}' of {feature.name} is not supported.")
    return orientations[0], directions[0] if directions else _DIRECTIONS["backward"]


def _dense_weights(
    ini: MosesIni, lms: list[Feature], phrases: Feature, scores: int
) -> dict[str, list[tuple[str, float]]]:
    """Moses' names and weights for each group of our layout, but for reordering."""
    weights = {}
    for kind, group in PENALTIES.items():
        feature = _only(ini, (kind,)) or Feature(kind, f"{kind}0", {}, [0.0])
        weights[group] = _named_weights(ini, feature, 1)
    weights["lm"] = [each for lm in lms for each in _named_weights(ini, lm, 1)]
    return weights | {"table": _named_weights(ini, phrases, scores)}


def _named_weights(ini: MosesIni, feature: Feature, count: int) -> list[tuple[str, float]]:
    if not feature.weights:
        feature = feature._replace(weights=[1.0] * count)
        if feature.kind != "UnknownWordPenalty":  # which is never tuned
            log.warning("%s has no weights, so each is 1, as in Moses.", feature.name)
    if len(feature.weights) != count:
        raise ini.error(f"{feature.name} needs {count} weights and has {len(feature.weights)}.")
    if count == 1:
        return [(feature.name, feature.weights[0])]
    return [(f"{feature.name}.{place}", weight) for place, weight in enumerate(feature.weights)]


def _recipe(ini: MosesIni, phrases: Feature, lms: list[Feature], hierarchical: bool) -> Recipe:
    limit = ini.integer("[distortion-limit]", ini.sections.get("distortion-limit", ["-1"])[0])
    if not 0 <= limit <= MAX_DISTORTION:
        log.warning("Jumps will be limited to %d words, the most that dsmt allows.", MAX_DISTORTION)
        limit = MAX_DISTORTION
    table_limit = min(
        ini.integer("table-limit", phrases.arguments.get("table-limit", "20")), NO_TABLE_LIMIT
    )
    settings = {
        "description": "Imported from Moses",
        "table": {"reordering": "hierarchical" if hierarchical else "word"},
        "lms": {lm.name: {} for lm in lms},
        "search": {
            "threshold": _THRESHOLD,
            "distortion_limit": limit,
            "table_limit": table_limit or NO_TABLE_LIMIT,
        },
    }
    return validated(Recipe, settings)
