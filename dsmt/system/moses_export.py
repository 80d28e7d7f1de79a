"""A model's dense system as files that Moses loads."""

from pathlib import Path

from dsmt.btu.moses_writer import write_table
from dsmt.core.files import write_text
from dsmt.features.dense import FIRST_LM
from dsmt.lm.arpa import write_arpa
from dsmt.lm.ensemble import automaton_of
from dsmt.system.model import Model
from dsmt.system.moses_import import PENALTIES
from dsmt.text.spelling import spellings

_ORIENTATIONS = {2: "monotonicity", 3: "msd", 4: "mslr"}


def write_moses(model: Model, folder: Path) -> list[str]:
    """Write ``moses.ini`` and its files into `folder`. Return what Moses will do differently."""
    parts, recipe = model.parts, model.recipe
    table, lms, _ = parts.generative
    dense, target_words = parts.weights.dense.tolist(), spellings(parts.target)
    features = [(kind, f"{kind}0", "", [weight]) for kind, weight in zip(PENALTIES, dense)]
    left_out = []

    write_table(table, spellings(parts.source), target_words, folder)
    first_score, scores = FIRST_LM + len(lms.streams), table.scores.shape[1]
    factors = "input-factor=0 output-factor=0"
    limit = recipe.search.table_limit if recipe.search.table_limit < 2**31 else 0
    arguments = f"num-features={scores} path=phrase-table.gz table-limit={limit} {factors}"
    weights = dense[first_score : first_score + scores]
    features.append(("PhraseDictionaryMemory", "TranslationModel0", arguments, weights))

    if orientations := table.reordering.shape[2]:
        kind = f"wbe-{_ORIENTATIONS[orientations]}-bidirectional-fe-allff"
        if recipe.table.reordering == "hierarchical":
            left_out.append("hierarchical orientation: Moses will judge it phrase by phrase")
        arguments = (
            f"num-features={2 * orientations} type={kind} path=reordering-table.gz {factors}"
        )
        features.append(
            ("LexicalReordering", "LexicalReordering0", arguments, dense[-2 * orientations :])
        )

    for number, (name, lm) in enumerate(recipe.lms.items()):
        if lm.source or lm.target != "word":
            left_out.append(f"the LM '{name}', whose tokens are not words")
            continue
        with write_text(folder / f"lm{number}.arpa.gz") as stream:
            write_arpa(automaton_of(lms, number), target_words, stream)
        features.append(
            (
                "KENLM",
                f"LM{number}",
                f"factor=0 path=lm{number}.arpa.gz",
                [dense[FIRST_LM + number]],
            )
        )

    with write_text(folder / "moses.ini") as ini:
        ini.write("[input-factors]\n0\n\n[mapping]\n0 T 0\n\n")
        ini.write(f"[distortion-limit]\n{recipe.search.distortion_limit}\n\n[feature]\n")
        ini.writelines(
            f"{kind} name={name} {rest}".rstrip() + "\n" for kind, name, rest, _ in features
        )
        ini.write("\n[weight]\n")
        ini.writelines(f"{name}= {' '.join(map(repr, w))}\n" for _, name, _, w in features)
    return left_out + _other_omissions(model)


def _other_omissions(model: Model) -> list[str]:
    parts = model.parts
    omitted = {
        f"{len(parts.sparse_names):,} sparse weights": len(parts.sparse_names) > 0,
        "the restriction to adjacent swaps": model.recipe.search.swaps_only,
        "tokenising and casing: Moses needs tokenised, escaped input": not parts.source.tokenized,
    }
    return [what for what, applies in omitted.items() if applies]
