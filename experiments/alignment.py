"""Alignment error rate and time on the Hansards gold set, beside fast_align's time.

    DSMT_DATA=... python experiments/alignment.py [--fast-align FOLDER] [--gold dev] [--pairs N]

The gold sentences are put before the Europarl training text, and all are aligned together.
Times run from reading the text to writing the links; fast_align's covers both directions.
"""

import argparse
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dsmt.align.aligner import AlignSettings, align
from dsmt.align.error_rate import score_alignment
from dsmt.align.links import LINK
from dsmt.align.pharaoh import format_links
from dsmt.core.files import read_lines, write_text
from dsmt.core.ragged import Ragged
from dsmt.text.vocabulary import Vocabulary


class Seconds(NamedTuple):
    wall: float
    cpu: float


def timed(action: Callable[[], object]) -> Seconds:
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    action()
    return Seconds(time.perf_counter() - wall, sum(os.times()[:4]) - cpu)


def read_text(corpora: Path, gold: str, language: str, pairs: int | None) -> list[str]:
    training = read_lines(corpora / f"europarl/tok/train.{language}.gz")
    return list(
        chain(read_lines(corpora / f"hansards-gold/{gold}.{language}"), islice(training, pairs))
    )


def read_gold(path: Path) -> tuple[Ragged, Ragged]:
    """Sure and possible links, French first. The file counts from 1 and puts English first."""
    lines = [line.split() for line in read_lines(path)]
    size = max(int(line[0]) for line in lines)
    rows: dict[str, list[list[tuple[int, int]]]] = {
        kind: [[] for _ in range(size)] for kind in "SP"
    }
    for pair, english, french, kind in lines:
        rows[kind][int(pair) - 1].append((int(french) - 1, int(english) - 1))
    return Ragged.from_rows(rows["S"], LINK), Ragged.from_rows(rows["P"], LINK)


def run_dsmt(bitext: Path, output: Path, jobs: int) -> Ragged:
    sides = list(zip(*(line.split(" ||| ") for line in read_lines(bitext))))
    vocabularies = Vocabulary(), Vocabulary()
    source, target = (words.add(map(str.split, side)) for words, side in zip(vocabularies, sides))
    links = align(source, target, *vocabularies, AlignSettings(), jobs)
    with write_text(output) as file:
        file.writelines(f"{format_links(row)}\n" for row in links.rows())
    return links


def run_fast_align(folder: Path, bitext: Path, output: Path, jobs: int) -> None:
    for direction in [], ["-r"]:
        with output.open("w") as links:
            subprocess.run(
                [folder / "fast_align", "-i", bitext, "-d", "-o", "-v", *direction],
                stdout=links,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"OMP_NUM_THREADS": str(jobs)},
                check=True,
            )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--fast-align", type=Path, help="the folder of fast_align's programs")
    parser.add_argument("--gold", choices=["dev", "test"], default="test")
    parser.add_argument("--pairs", type=int, help="how many Europarl pairs to use (default: all)")
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    if "DSMT_DATA" not in os.environ:
        parser.error("set DSMT_DATA to the folder that holds corpora/")
    if arguments.fast_align and not (arguments.fast_align / "fast_align").is_file():
        parser.error(f"{arguments.fast_align} holds no program called fast_align")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    corpora, jobs = Path(os.environ["DSMT_DATA"]) / "corpora", arguments.jobs
    sides = (read_text(corpora, arguments.gold, side, arguments.pairs) for side in ("fr", "en"))
    lines = [f"{french} ||| {english}\n" for french, english in zip(*sides, strict=True)]
    sure, possible = read_gold(corpora / f"hansards-gold/{arguments.gold}.wa")
    with tempfile.TemporaryDirectory() as folder:
        bitext, output = Path(folder, "bitext"), Path(folder, "links")
        bitext.write_text("".join(lines[:10]), "utf-8")
        run_dsmt(bitext, output, jobs)  # so that compilation is not timed
        bitext.write_text("".join(lines), "utf-8")

        results: list[Ragged] = []
        ours = timed(lambda: results.append(run_dsmt(bitext, output, jobs)))
        score = score_alignment(results[0].take(np.arange(sure.size)), sure, possible)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print("AER {:.2f}, precision {:.2f}, recall {:.2f}".format(*score))
        print(f"dsmt: {ours.wall:.1f} s, {ours.cpu:.1f} CPU s, {peak:.0f} MB", flush=True)
        if arguments.fast_align:
            peer = timed(lambda: run_fast_align(arguments.fast_align, bitext, output, jobs))
            print(f"fast_align: {peer.wall:.1f} s, {peer.cpu:.1f} CPU s")
            print(f"ratio: {ours.wall / peer.wall:.2f} wall, {ours.cpu / peer.cpu:.2f} CPU")


if __name__ == "__main__":
    main()
