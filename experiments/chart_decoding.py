"""The chart decoder's time against its model score, beside Moses2's.

    python experiments/chart_decoding.py MODEL TEXT --moses FOLDER

Moses2 gets the rules that a `hiero` MODEL shortlists for the tokenised TEXT, with its LM and
weights. Times are CPU seconds, less start-up.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import dsmt
from dsmt.btu.patterns import pattern_keys, shape_of
from dsmt.core.files import read_lines, write_text
from dsmt.core.hashing import fingerprints
from dsmt.lm.arpa import write_arpa
from dsmt.model.model import Model

GLUE_RULES = """\
<s> [X] ||| <s> [S] ||| 1 ||| 0-0 ||| 1 1 1
[X][S] </s> [X] ||| [X][S] </s> [S] ||| 1 ||| 0-0 1-1 ||| 1 1 1
[X][S] [X][X] [X] ||| [X][S] [X][X] [S] ||| 2.7182818 ||| 0-0 1-1 ||| 1 1 1
"""
MOSES_INI = """\
[search-algorithm]\n3\n[input-factors]\n0\n[mapping]\n0 T 0\n1 T 1\n[non-terminals]\nX
[max-chart-span]\n{span}\n1000
[feature]
UnknownWordPenalty\nWordPenalty\nPhrasePenalty
ProbingPT name=Rules num-features={count} path=rules table-limit=1000 input-factor=0 output-factor=0
PhraseDictionaryMemory name=Glue num-features=1 path=glue.txt input-factor=0 output-factor=0
KENLM name=LM factor=0 path=lm.bin
[weight]
UnknownWordPenalty0= 1\nWordPenalty0= {words}\nPhrasePenalty0= {phrases}
Rules= {scores}\nGlue= {glue}\nLM= {lm}
"""


def rule_lines(model: Model, sentences: list[str]) -> list[str]:
    """The shortlisted rules that match some sentence, in Moses' format."""
    parts, table, lines = model.parts, model.parts.generative.table, []
    words = parts.source.vocabulary.encode(line.split() for line in sentences)
    keys = pattern_keys(words, shape_of(model.recipe.table.rules))
    for row in np.flatnonzero(np.isin(fingerprints(table.sources), keys)).tolist():
        units = parts.shortlist[table.first_unit[row] : table.first_unit[row + 1]]
        for unit in units[units >= 0].tolist():
            source, target = table.sources.row(row).tolist(), table.targets.row(unit).tolist()
            sides = [
                " ".join(language.vocabulary.words[s] if s >= 0 else "[X][X]" for s in side)
                for side, language in ((source, parts.source), (target, parts.target))
            ]
            scores = " ".join(
                f"{p:.7g}" for p in np.exp(table.log_probabilities([unit])[0][0].astype(float))
            )
            gaps = " ".join(f"{source.index(s)}-{j}" for j, s in enumerate(target) if s < 0)
            lines.append(f"{sides[0]} [X] ||| {sides[1]} [X] ||| {scores} ||| {gaps} ||| 1 1 1\n")
    return lines


def set_up_moses(model: Model, sentences: list[str], binaries: Path, folder: Path) -> None:
    dense, generative = model.parts.weights.dense, model.parts.generative
    weight = dict(zip(model.layout.names, dense.tolist()))
    count = generative.table.scores.shape[1]
    (folder / "rules.txt").write_text("".join(rule_lines(model, sentences)), "utf-8")
    (folder / "glue.txt").write_text(GLUE_RULES)
    with write_text(folder / "lm.arpa") as stream:
        write_arpa(generative.lms.cells, model.parts.target.vocabulary.words, stream)
    ini = MOSES_INI.format(
        span=model.recipe.table.rules.max_span,
        count=count,
        words=weight["words"],
        phrases=weight["phrases"],
        scores=" ".join(map(str, dense[model.layout["table"]].tolist())),
        glue=-weight["glue"] - weight["phrases"],  # Moses counts glue as a phrase
        lm=weight["lm.word"],
    )
    (folder / "moses.ini").write_text(ini)
    probing = f"--scfg --log-prob --num-scores {count} --input-pt rules.txt --output-dir rules"
    for program, arguments in (("CreateProbingPT", probing), ("build_binary", "lm.arpa lm.bin")):
        command = [binaries / program, *arguments.split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)


def run_moses(binaries: Path, folder: Path, lines: list[str], beam: int) -> tuple[float, float]:
    """The mean model score, and CPU seconds."""
    arguments = f"-f moses.ini -threads 1 -output-hypo-score 1 -cube-pruning-pop-limit {beam}"
    began = sum(os.times()[2:4])
    done = subprocess.run(
        [binaries / "moses2", *arguments.split()],
        input="\n".join(lines) + "\n",
        **{"cwd": folder, "check": True, "capture_output": True, "encoding": "utf-8"},
    )
    scores = [float(line.split()[0]) for line in done.stdout.splitlines()]
    return float(np.mean(scores)), sum(os.times()[2:4]) - began


def speed(path: Path, text: Path, binaries: Path, beams: list[int], pop_limits: list[int]) -> None:
    model, sentences = dsmt.load(path).model, list(read_lines(text))
    weight = dict(zip(model.layout.names, model.parts.weights.dense.tolist()))
    # Moses counts <s> and </s> as words and phrases.
    markers = 2 * (weight["phrases"] - weight["words"])
    with tempfile.TemporaryDirectory() as name:
        set_up_moses(model, sentences, binaries, Path(name))
        start_up = run_moses(binaries, Path(name), sentences[:1], 1)[1]
        for limit in pop_limits:
            score, seconds = run_moses(binaries, Path(name), sentences, limit)
            print(f"Moses2, pop limit {limit}: {score - markers:.4f}, {seconds - start_up:.2f} s")
    for beam in beams:
        translator = dsmt.load(path, beam=beam)
        translator.translate(sentences[0])
        began = time.process_time()
        score = np.mean([each.score for each in translator.translate_all(sentences, jobs=1)])
        print(f"dsmt, beam {beam}: {score:.4f}, {time.process_time() - began:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("text", type=Path)
    parser.add_argument("--moses", type=lambda name: Path(name).resolve(), required=True)
    parser.add_argument("--beams", type=int, nargs="+", default=[800, 1600])
    parser.add_argument("--pop-limits", type=int, nargs="+", default=[100, 400])
    options = parser.parse_args()
    speed(options.model, options.text, options.moses, options.beams, options.pop_limits)


if __name__ == "__main__":
    main()
