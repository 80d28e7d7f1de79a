"""Numbers written in digits: what counts as one, its value, and how a language writes it.

>>> english, french = NumberStyle.learn(["0.5", "2.25", "1,500", "12,000"]), NumberStyle(",", " ")
>>> [restyled(each, english, french) for each in ("-0.5", "50,000", "1.5–2.5", "1.2.3", "10:30")]
['-0,5', '50 000', '1,5–2,5', '1.2.3', '10:30']
>>> restyled("50,000", NumberStyle(), french)  # fifty, or fifty thousand?
'50,000'
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

ENGLISH_ORDINALS = ("th", "st", "nd", "rd")
_SPACES = " \u00a0\u202f\u2009"
_POINTS, _GROUP_MARKS = ".,٫", f".,'’٬{_SPACES}"
_GROUPS = rf"(?:\d{{1,3}}(?:[{_SPACES}]\d{{3}}(?!\d))++|\d++)"
# Verbose syntax, for the regex module.
NUMBER = rf"""
    (?<![\p{{LC}}\d+]) (?=(?:\D{{0,2}}\d){{7}}) (?:\+\d++|\(\d{{2,5}}\)|0\d++)  # a telephone number
        (?:[{_SPACES}]?\(\d{{1,4}}\)|[{_SPACES}./-]?\d++){{1,8}} (?![.,:]\d)
  | (?: (?<![^\s(\[{{<>=:;,~≈≤≥/|*_"'“‘«„$€£¥\p{{Cf}}\p{{Han}}\p{{Hira}}\p{{Kana}}，：（]) [-+−–]
      | [±−] )?
    (?: {_GROUPS} | (?<![\w.)\]%…"'”’»])\.\d++ | (?<!\p{{L}})[¼-¾⅐-⅞] )
    (?: [.,:/'’٫٬．：^×*+⁄‐‑−–~〜～-] {_GROUPS} | [{_SPACES}][-–][{_SPACES}]{_GROUPS}
      | [eE][-+−]?\d++ | [¼-¾⅐-⅞⁰¹²³⁴-⁹⁻]++ )*+
"""

_QUANTITY = re.compile(
    rf"(?P<whole>[1-9]\d{{0,2}}(?P<group>[{_GROUP_MARKS}])(?:\d\d(?P=group))*\d{{3}}"
    rf"(?:(?P=group)\d{{3}})*|\d+)(?:(?!(?P=group))(?P<point>[{_POINTS}])(?P<fraction>\d+))?"
)
_SIGN_OR_DASH = re.compile(rf"([{_SPACES}]?[-+±−–~〜～][{_SPACES}]?)")
_DIGIT, _GROUP_MARK = re.compile(r"\d"), re.compile(rf"(?<=\d)[{_GROUP_MARKS}٫](?=\d{{3}}(?!\d))")
_IP_ADDRESS = re.compile(r"[12]?\d?\d(?:\.[012]\d\d){3}")
_PLAIN_MARKS = str.maketrans(",٫．：−–‐‑", "...:----", _SPACES)
# Words that mark "2.1" as a label or "10.30" as a time. Only a decimal point can be mistaken so,
# and most text that has one is English.
_BEFORE_LABEL = re.compile(
    r"(?i)(?:^| )(?:v|§|(?:versi|releas|section|chapter|article|paragraph|figure|table|step)\w*)"
    r"(?: (?:[:.=]|is|number))?$"
)
_AFTER_LABEL = re.compile(r"(?i)[ap]\.?m\.?")
_FEWEST_EXAMPLES, _USUAL_SHARE, _DIGITS_SHARE = 2, 0.6, 0.9


class NumberStyle(NamedTuple):
    """A language's conventions. An empty string means that the training text shows none."""

    point: str = ""  # the decimal separator
    group: str = ""  # the thousands separator
    zero: str = ""  # the digit zero of its script

    @classmethod
    def learn(cls, numbers: Iterable[str]) -> NumberStyle:
        points, groups, zeros = Counter[str](), Counter[str](), Counter[str]()
        for number in numbers:
            zeros.update(map(_zero, _DIGIT.findall(number)[:1]))
            if match := _QUANTITY.fullmatch(_in_digits(number, "0")):
                points.update(filter(None, [match["point"]]))
                groups.update(filter(None, [match["group"]]))
        point = _usual(points, _USUAL_SHARE)
        del groups[point]
        spaces = Counter({space: groups.pop(space, 0) for space in _SPACES})
        groups[spaces.most_common(1)[0][0]] = spaces.total()  # one habit, however it is typed
        return cls(point, _usual(groups, _USUAL_SHARE), _usual(zeros, _DIGITS_SHARE))

    def corrected(self, restyled: Iterable[str]) -> NumberStyle:
        """Updated from numbers that translators `restyled`, which cannot be version numbers."""
        point, group, _ = NumberStyle.learn(restyled)
        point = point or self.point * (self.point != group)
        return self._replace(point=point, group=group or self.group * (self.group != point))


def restyled(number: str, source: NumberStyle, target: NumberStyle, label: bool = False) -> str:
    """A number in the target's style. An ambiguous one, or a time or date, keeps its separators.

    With `label`, "3.11" is a version or section number, and not a decimal.
    """
    if source == target:
        return number
    zeros = set(map(_zero, _DIGIT.findall(number)))
    if len(zeros) != 1:
        return number
    (zero,) = zeros
    parts = _SIGN_OR_DASH.split(_in_digits(number, "0"))
    quantities = [_restyled_quantity(part, source, target, label) for part in parts[::2]]
    if None not in quantities and sum(map(bool, quantities)) <= 2:  # one, or a range
        parts[::2] = quantities
    return _in_digits("".join(parts), target.zero or zero)


def is_label(number: str, before: list[str], after: str, knows: Callable[[str], bool]) -> bool:
    """Whether the context suggests that a number with a point is a label and not a quantity.

    It is a label after a name, as in "Python 3.11", unless it looks like 0.5 or 1.125.
    """
    if _BEFORE_LABEL.search(" ".join(before)) or _AFTER_LABEL.fullmatch(after):
        return True
    name = before[-1] if before else ""
    is_name = name == "⟨name⟩" or (name.isalpha() and (name != name.lower() or not knows(name)))
    return is_name and not re.fullmatch(r"0\.\d+|\d+\.\d{3}", number)


def value_of(number: str) -> str:
    """A spelling that is the same however a language writes the number."""
    return _GROUP_MARK.sub("", _in_digits(number, "0")).translate(_PLAIN_MARKS)


def _restyled_quantity(
    text: str, source: NumberStyle, target: NumberStyle, label: bool
) -> str | None:
    """None unless the text is a quantity written in the source's style."""
    match = _QUANTITY.fullmatch(text)
    if not match:
        return None if text else ""
    whole, group, point, fraction = match.group("whole", "group", "point", "fraction")
    # "1.234" was read as thousands, but is a decimal where the point is "."
    if group and group == source.point and source.group and not point and whole.count(group) == 1:
        (whole, point, fraction), group = whole.partition(group), None
    is_certain = point or (group == "," and whole.count(group) > 1)
    if group and (_IP_ADDRESS.fullmatch(text) or not (is_certain or _alike(group, source.group))):
        return None
    if point and not group and (point != source.point or (label and point == ".")):
        return None
    new_point, new_group = target.point or point, target.group or group
    if group and new_group == new_point:
        if not target.point:  # the target's thousands separator is the source's decimal one
            return None
        new_group = "\u00a0"
    if group and not _alike(group, new_group):
        whole = whole.replace(group, new_group)
    return f"{whole}{new_point}{fraction}" if point else whole


def _alike(mark: str, other: str) -> bool:
    return mark == other or (bool(other) and mark in _SPACES and other in _SPACES)


def _usual(counts: Counter[str], share: float) -> str:
    mark, count = max(counts.items(), key=lambda each: each[1], default=("", 0))
    return mark if count >= max(_FEWEST_EXAMPLES, share * counts.total()) else ""


def _zero(digit: str) -> str:
    return chr(ord(digit) - unicodedata.decimal(digit))


def _in_digits(text: str, zero: str) -> str:
    if zero == "0" and text.isascii():
        return text
    return _DIGIT.sub(lambda digit: chr(ord(zero) + unicodedata.decimal(digit[0])), text)


def english_ordinal(number: int) -> str:
    """The ending of a number as an English ordinal.

    >>> [english_ordinal(number) for number in (1, 2, 3, 4, 11, 13, 20, 22, 112)]
    ['st', 'nd', 'rd', 'th', 'th', 'th', 'th', 'nd', 'th']
    """
    tens, units = divmod(number % 100, 10)
    return ENGLISH_ORDINALS[units if units <= 3 and tens != 1 else 0]
