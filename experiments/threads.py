"""How much faster two threads translate than one.

python experiments/threads.py MODEL TEXT [--beams 25 100 400]
"""

import argparse
import time

import dsmt
from dsmt.core.files import read_lines


def seconds(translator: dsmt.Translator, lines: list[str], jobs: int) -> float:
    began = time.perf_counter()
    dsmt.translate(translator, lines, jobs=jobs)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("text")
    parser.add_argument("--beams", type=int, nargs="+", default=[25, 100, 400])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    lines = list(read_lines(options.text))
    for beam in options.beams:
        translator = dsmt.load(options.model, beam=beam)
        runs = [[seconds(translator, lines, j) for j in (1, 2)] for _ in range(options.repeats)]
        one, two = map(min, zip(*runs))
        print(f"Beam {beam}: {one:.2f} s on one thread, {two:.2f} s on two: {one / two:.2f} times")


if __name__ == "__main__":
    main()
