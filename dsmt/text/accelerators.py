"""Giving a translated menu item the accelerator that its source had, as in ``E&xit``."""

from dsmt.text.capitals import has_case
from dsmt.text.tokens import Token


def place_accelerator(texts: list[str], source: Token, free: list[int]) -> None:
    """Mark a letter in one of the `free` words of `texts`, which are in order of preference.

    It is the source's letter if they have it, and else their first. Scripts that are not typed
    letter by letter get the source's in brackets, as in ``打开(&O)``.
    """
    assert source.accelerator
    offset, marker = source.accelerator
    letter = source.text[offset : offset + 1].lower()
    letters = [(n, at, c) for n in free for at, c in enumerate(texts[n]) if has_case(c)]

    def misfit(candidate: tuple[int, int, str]) -> tuple[bool, bool, bool]:
        number, at, character = candidate
        is_same = texts[number].lower() == source.text.lower() and at == offset
        return not is_same, character.lower() != letter, at > 0

    if letters:
        number, at, _ = min(letters, key=misfit)
        texts[number] = texts[number][:at] + marker + texts[number][at:]
    elif texts:
        last = max((n for n, text in enumerate(texts) if text[-1:].isalnum()), default=-1)
        texts[last] += f"({marker}{letter.upper()})"
