"""What an experiment's table can show. A column is a dotted path into a run's result.

>>> value_of({"record": {"epochs": [{"dev_bleu": 30.0}, {"dev_bleu": 31.5}]}},
...          "record.epochs.-1.dev_bleu")
31.5
"""

from typing import Any

# Each column's heading and its decimal places.
_SCORES = {"bleu": ("BLEU", 2), "chrf": ("chrF", 2), "ratio": ("length ratio", 3)}
_KNOWN = {
    f"{part}.{key}": (f"{part.title()} {heading}", places)
    for part in ("dev", "test")
    for key, (heading, places) in _SCORES.items()
} | {
    "features": ("Non-zero features", 0),
    "dense_features": ("Dense features", 0),
    "seconds": ("Seconds", 1),
    "cpu_seconds": ("CPU seconds", 1),
    "test.seconds": ("Seconds to translate", 1),
    "record.seconds.tune": ("Seconds to tune", 1),
    "weights.words": ("Word penalty", 3),
    "record.pairs": ("Training pairs", 0),
}
_OPEN = ("record.", "weights.")  # the model's record, and its dense weights by name


def check_column(column: str) -> str:
    if column not in _KNOWN and not column.startswith(_OPEN):
        choices = ", ".join([*_KNOWN, *(f"{prefix}NAME" for prefix in _OPEN)])
        raise ValueError(f"there is no column '{column}'. Choose from {choices}")
    return column


def heading_of(column: str) -> str:
    return _KNOWN[column][0] if column in _KNOWN else column.removeprefix("record.")


def places_of(column: str, values: list[float]) -> int:
    """How many decimal places suit a column that holds `values`."""
    if column in _KNOWN:
        return _KNOWN[column][1]
    if all(isinstance(value, int) for value in values):
        return 0
    return 2 if max(map(abs, values)) >= 10 else 3


def value_of(result: Any, column: str) -> Any:
    """The number or text at a dotted path, or None if the run has none."""
    if not column:
        return None if isinstance(result, dict | list) else result
    step, _, rest = column.partition(".")
    if isinstance(result, dict):  # a key may itself hold dots
        return (
            value_of(result[column], "") if column in result else value_of(result.get(step), rest)
        )
    try:
        return value_of(result[int(step)], rest) if isinstance(result, list) else None
    except ValueError, IndexError:
        return None
