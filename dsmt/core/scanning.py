"""Fields and numbers in lines of UTF-8 bytes, for compiled code. Every line ends in a newline."""

import math

import numpy as np

from dsmt.core.compile import inline
from dsmt.core.ragged import Array

NEWLINE = ord("\n")
_TAB, _RETURN, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _E, _CAPITAL_E = b"\t\r +-.09eE"


def as_bytes(lines: list[str]) -> Array:
    return np.frombuffer("\n".join([*lines, ""]).encode(), np.uint8)


@inline
def next_field(text: Array, start: int, limit: int) -> tuple[int, int]:
    """The bounds of the next field, which is empty at the end of the line or at `limit`."""
    while start < limit and _is_blank(text[start]):
        start += 1
    stop = start
    while stop < limit and (
        text[stop] > _SPACE or not (_is_blank(text[stop]) or text[stop] == NEWLINE)
    ):
        stop += 1
    return start, stop


@inline
def _is_blank(byte: int) -> bool:
    return (byte == _SPACE) | (byte == _TAB) | (byte == _RETURN)


@inline
def parse_number(text: Array, start: int, stop: int) -> float:
    """The value of a decimal such as -1.5 or 2e-05, or NaN if the field is anything else."""
    sign, at = _parse_sign(text, start)
    value, digits, at = parse_digits(text, at, 0.0)
    decimals = 0
    if text[at] == _POINT:
        value, decimals, at = parse_digits(text, at + 1, value)
    if digits + decimals == 0:
        return math.nan
    value /= 10.0**decimals
    if text[at] == _E or text[at] == _CAPITAL_E:
        direction, at = _parse_sign(text, at + 1)
        exponent, digits, at = parse_digits(text, at, 0.0)
        value = value * 10.0 ** (direction * exponent) if digits else math.nan
    return sign * value if at == stop else math.nan


@inline
def _parse_sign(text: Array, at: int) -> tuple[float, int]:
    if text[at] == _MINUS:
        return -1.0, at + 1
    return 1.0, at + (text[at] == _PLUS)


@inline
def parse_digits(text: Array, start: int, value: float) -> tuple[float, int, int]:
    """`value` with the digits at `start` appended, how many they are, and where they end."""
    at = start
    while _ZERO <= text[at] <= _NINE:
        value = 10 * value + (text[at] - _ZERO)
        at += 1
    return value, at - start, at
