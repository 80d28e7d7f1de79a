"""This version beside another, on one corpus: training, translating, size and BLEU.

    python experiments/releases.py OTHER 'corpus/{split}.{language}.gz' de en [--tokenized]

OTHER is a folder with the other version's source, such as `git archive` gives. Both must have
compiled their code. Training uses every core; translating is timed on one, by the least CPU time
of several runs taken in turn, less that of one line.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

import dsmt

# Run by each version. It prints CPU seconds, and wall seconds, for some jobs.
TIMING = """
import json, sys, time, dsmt
from dsmt.core.files import read_lines
translator, lines = dsmt.load(sys.argv[1]), list(read_lines(sys.argv[2]))
def timed(lines, **options):
    dsmt.translate(translator, lines[:1], **options)
    began = time.process_time(), time.perf_counter()
    dsmt.translate(translator, lines, **options)
    ended = time.process_time(), time.perf_counter()
    return [1000 * (stop - start) / len(lines) for start, stop in zip(began, ended)]
best, wall = timed(lines, jobs=1)
print(json.dumps({
    "Best translation, ms": best,
    "Best translation on two threads, ms": timed(lines, jobs=2)[1],
    "100-best list, ms": timed(lines[:300], jobs=1, kbest=100)[0],
}))
"""


def start(source: Path, *arguments: object, **options: object) -> psutil.Popen:
    command = [sys.executable, *map(str, arguments)]
    return psutil.Popen(command, cwd=source, env=os.environ | {"PYTHONPATH": ""}, **options)


def disk_of(folder: Path, process: psutil.Process | None = None) -> float:
    """Megabytes, with those of the files that a `process` has open but has unlinked."""
    sizes, opened = {}, Path(f"/proc/{process.pid if process else 'none'}/fd")
    for path in [*folder.rglob("*"), *opened.glob("*")]:
        with suppress(OSError):
            if str(folder) in os.path.realpath(path):
                sizes[path.stat().st_ino] = path.stat().st_size
    return sum(sizes.values()) / 1e6


def train(source: Path, folder: Path, options: list[object]) -> dict[str, float]:
    began, disk = time.perf_counter(), 0.0
    process = start(source, "-m", "dsmt", "-q", "train", *options, "-o", folder / "model")
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        with suppress(OSError):  # a folder has just been removed
            disk = max(disk, disk_of(folder, process))
        time.sleep(0.2)
    _, status, usage = ended
    if status:
        sys.exit(f"Training failed in {source}.")
    return {
        "Training, s": time.perf_counter() - began,
        "Training, CPU s": usage.ru_utime + usage.ru_stime,
        "Peak memory, MB": usage.ru_maxrss / 1e3,
        "Peak disk, MB": max(disk, disk_of(folder)),
        "Model, MB": disk_of(folder / "model"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other", type=Path)
    parser.add_argument("files")
    parser.add_argument("languages", nargs=2)
    parser.add_argument("--tokenized", action="store_true")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    text, dev, test = (
        [
            Path(options.files.format(split=split, language=each)).resolve()
            for each in options.languages
        ]
        for split in ("train", "dev", "test")
    )
    arguments = [*text, "--dev-source", dev[0], "--dev-ref", dev[1]]
    arguments += ["--tokenized"] * options.tokenized
    sources = options.other, Path(dsmt.__file__).parents[1]
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        folders = Path(first).resolve(), Path(second).resolve()
        columns = [train(*each, arguments) for each in zip(sources, folders)]
        for source, folder, column in list(zip(sources, folders, columns)) * options.repeats:
            timing = start(source, "-c", TIMING, folder / "model", test[0], stdout=subprocess.PIPE)
            for name, value in json.loads(timing.communicate()[0]).items():
                column[name] = min(column.get(name, value), value)
        for source, folder, column in zip(sources, folders, columns):
            translate = "-m", "dsmt", "-q", "translate", folder / "model", "-i", test[0]
            start(source, *translate, "-o", folder / "output").wait()
            scores = dsmt.score(folder / "output", test[1], tokenized=options.tokenized)
            column["Test BLEU"] = scores.bleu.score
    print("| | Other | This | Ratio |\n|---|---|---|---|")
    for name, theirs in columns[0].items():
        ours = columns[1][name]
        print(f"| {name} | {theirs:,.2f} | {ours:,.2f} | {theirs / ours:.2f} |")


if __name__ == "__main__":
    main()
