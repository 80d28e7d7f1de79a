"""Decoding time against model score, beside Moses2 on the same model.

    python experiments/decoding.py moses.ini TEXT --moses FOLDER [--plot FILE.svg]

FOLDER holds moses2, CreateProbingPT and build_binary. Moses2 gets its fastest set-up: a binary LM,
and a probing table with the reordering scores inside it. Both run as commands, on one thread. Times
are CPU seconds less those of translating one line, and the least of several runs taken in turn.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import dsmt
from dsmt.core.files import read_lines

BEAMS = (25, 100, 150, 200, 250, 400)
COPIES = 3  # of the text in one run, so that the noise of starting up counts for little
POP_LIMIT = 400  # Moses2's, at whose score the ratio is taken


def binarised(ini: Path, programs: Path, folder: Path) -> Path:
    """The system of `ini`, in Moses2's formats."""
    text = ini.read_text("utf-8")

    def feature(kind: str) -> tuple[str, dict[str, str]]:
        line = re.search(rf"^{kind} .*", text, re.MULTILINE)[0]
        return line, dict(part.split("=") for part in line.split()[1:])

    (table_line, table), (reordering_line, reordering), (lm_line, lm) = map(
        feature, ("PhraseDictionaryMemory", "LexicalReordering", "KENLM")
    )
    orientations = dict(
        line.rsplit(" ||| ", 1) for line in read_lines(ini.parent / reordering["path"])
    )
    with (folder / "table").open("w", encoding="utf-8") as merged:
        for line in sorted(read_lines(ini.parent / table["path"])):
            fields = [field.strip() for field in line.split("|||")][:5]
            scores = orientations[" ||| ".join(fields[:2])].strip()
            merged.write(" ||| ".join([*fields, "", f"{{{{LexRO {scores}}}}}\n"]))
    counts = ["--num-scores", table["num-features"], "--num-lex-scores", reordering["num-features"]]
    files = ["--input-pt", folder / "table", "--output-dir", folder / "probing"]
    run([programs / "CreateProbingPT", "--log-prob", *counts, *files])
    run([programs / "build_binary", ini.parent / lm["path"], folder / "lm"])
    probing = table_line.replace("PhraseDictionaryMemory", "ProbingPT")
    for old, new in [
        (table_line, probing.replace(table["path"], str(folder / "probing"))),
        (
            reordering_line,
            reordering_line.replace(f"path={reordering['path']}", "property-index=0"),
        ),
        (lm_line, lm_line.replace(lm["path"], str(folder / "lm"))),
    ]:
        text = text.replace(old, new)
    (folder / "moses.ini").write_text(text, "utf-8")
    return folder / "moses.ini"


def run(command: list, lines: list[str] = ()) -> tuple[float, str]:
    """CPU seconds, and the output."""
    text, before = "".join(f"{line}\n" for line in lines), os.times()
    done = subprocess.run(
        list(map(str, command)), input=text, capture_output=True, encoding="utf-8", check=True
    )
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4]), done.stdout


def measure(commands: dict, lines: list[str], repeats: int) -> dict:
    """Each command's seconds and mean score."""
    whole, start, scores = {}, {}, {}
    for _ in range(repeats):
        for key, command in commands.items():
            start[key] = min(start.get(key, np.inf), run(command, lines[:1])[0])
            seconds, output = run(command, lines * COPIES)
            whole[key] = min(whole.get(key, np.inf), seconds)
            scores[key] = np.mean([float(line.split()[0]) for line in output.splitlines()])
    return {key: ((whole[key] - start[key]) / COPIES, scores[key]) for key in commands}


def plot(results: dict, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(layout="constrained")
    axes = figure.subplots(
        subplot_kw={"xscale": "log", "xlabel": "CPU seconds", "ylabel": "Mean model score"}
    )
    for decoder in ("dsmt", "Moses2"):
        axes.plot(
            *zip(*(point for key, point in results.items() if key[0] == decoder)),
            "o-",
            label=decoder,
        )
    axes.legend()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ini", type=Path)
    parser.add_argument("text", type=Path)
    parser.add_argument("--moses", type=Path, required=True)
    parser.add_argument("--beams", type=int, nargs="+", default=BEAMS)
    parser.add_argument("--pop-limits", type=int, nargs="+", default=[25, 100, POP_LIMIT])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        dsmt.import_moses(options.ini, folder / "model")
        ours = [
            sys.executable,
            "-m",
            "dsmt",
            "translate",
            folder / "model",
            "--scores",
            "--jobs",
            1,
        ]
        theirs = [options.moses / "moses2", "-f", binarised(options.ini, options.moses, folder)]
        theirs += ["-threads", 1, "-search-algorithm", 1, "-output-hypo-score", 1]
        commands = {("dsmt", beam): [*ours, "--beam", beam] for beam in options.beams}
        for limit in sorted({*options.pop_limits, POP_LIMIT}):
            commands["Moses2", limit] = [*theirs, "-cube-pruning-pop-limit", limit]
        results = measure(commands, list(read_lines(options.text)), options.repeats)

    print("| Decoder | Beam | Seconds | Mean score |\n|---|---|---|---|")
    for (decoder, beam), (seconds, score) in results.items():
        print(f"| {decoder} | {beam} | {seconds:.2f} | {score:.4f} |")
    peer_seconds, peer_score = results["Moses2", POP_LIMIT]
    as_good = [
        t
        for key, (t, score) in results.items()
        if key[0] == "dsmt" and round(score, 4) >= round(peer_score, 4)
    ]
    if as_good:
        ratio = peer_seconds / min(as_good)
        print(f"\nAt Moses2's score for pop limit {POP_LIMIT}: {ratio:.1f} times its speed.")
    if options.plot:
        plot(results, options.plot)


if __name__ == "__main__":
    main()
