"""Numbers and months that are spelled out, in English and Chinese."""

import re
from collections.abc import Iterator
from typing import Literal

# Start, end, value, the place of its last digit, and its kind.
Spelled = tuple[int, int, float, float, Literal["plain", "percent", "year", "month"]]

# Longer words come first, as a pattern tries them in this order.
SCALES: dict[str, float] = {
    word: scale
    for scale, words in [
        (1e12, "trillion trn tn"),
        (1e9, "billion milliarden milliarde milliard mrd bln bn млрд миллиард"),
        (1e7, "crore"),
        (1e6, "millionen millones million milhoes milioni mio mln mn млн миллион"),
        (1e5, "lakh"),
        (1e3, "thousand тыс k"),
        (1e12, "t"),
        (1e9, "b"),
        (1e6, "m"),
    ]
    for word in words.split()
}
CHINESE_SCALES = {"十": 10, "百": 100, "千": 1e3, "万": 1e4, "萬": 1e4, "亿": 1e8, "億": 1e8}

_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_ORDINALS = """zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh
    twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_MONTHS = "january february march april may june july august september october november december"
_VALUES = {
    **{word: value for words in (_UNITS, _ORDINALS) for value, word in enumerate(words.split())},
    **{word: 20 + 10 * place for place, word in enumerate(_TENS.split())},
    "twice": 2,
    "both": 2,
    "dozen": 12,
    "decade": 10,
}
_MULTIPLIERS = {"hundred": 100, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
_MONTH_NUMBERS = {
    name: number
    for number, month in enumerate(_MONTHS.split(), 1)
    for name in (month, month[:3], month[:4])
}
_SHARES = {"half": 50, "一半": 50, "半数": 50}


def _any_of(words: "dict[str, int] | dict[str, float]") -> str:
    """A pattern that branches on the first letter, which is far quicker than a flat list."""
    endings: dict[str, list[str]] = {}
    for word in sorted(words, key=len, reverse=True):
        endings.setdefault(word[0], []).append(word[1:])
    return "|".join(f"{letter}(?:{'|'.join(rest)})" for letter, rest in endings.items())


_WORD = rf"(?:{_any_of({**_VALUES, **_MULTIPLIERS})})(?![a-z])"
_ENGLISH = re.compile(
    rf"(?<![a-z])(?:(?P<number>{_WORD}(?:(?:[ -]|(?<=hundred) and ){_WORD}){{0,8}})"
    rf"(?P<percent> per ?cent)?|(?P<month>{_any_of(_MONTH_NUMBERS)})(?![a-z])|half(?![a-z]))"
)
_CHINESE_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {
    "两": 2,
    "〇": 0,
}
_CHINESE = re.compile(
    "一半|半数|(?P<percent>百分之)?(?P<number>[零〇一二两三四五六七八九十百千万萬亿億]{1,20})"
    "(?:点(?P<decimals>[零一二三四五六七八九]{1,6})(?P<scale>[万亿])?)?(?P<unit>[月成])?"
)


def spelled_numbers(text: str) -> Iterator[Spelled]:
    for match in _ENGLISH.finditer(text):
        if match["month"]:
            yield *match.span(), _MONTH_NUMBERS[match["month"]], 1, "month"
        elif not match["number"]:
            yield *match.span(), _SHARES[match[0]], 1, "percent"
        elif not text[max(0, match.start() - 2) : match.start()].strip(" -").isdigit() or (
            match["number"] not in _MULTIPLIERS
        ):
            for value, step in _english_values(re.split(" and |[ -]", match["number"])):
                yield *match.span(), value, step, "percent" if match["percent"] else "plain"
    for match in () if text.isascii() else _CHINESE.finditer(text):
        if not match["number"]:
            yield *match.span(), _SHARES[match[0]], 1, "percent"
        elif not text[match.start() - 1 : match.start()].isdigit():
            yield from _chinese_figures(match)


def _english_values(words: list[str]) -> Iterator[tuple[float, float]]:
    """`twenty five` is one number, and `first two` is two."""
    total, group, step = 0.0, 0.0, 1.0
    for word in words:
        if word == "hundred":
            group, step = (group or 1) * 100, 100
        elif word in _MULTIPLIERS:
            step = _MULTIPLIERS[word]
            total, group = total + (group or 1) * step, 0
        else:
            value = _VALUES[word]
            if group % 100 and not (group % 100 >= 20 and group % 10 == 0 and value < 10):
                yield total + group, step
                total, group = 0, 0
            group, step = group + value, 1
    yield total + group, step


def _chinese_figures(match: re.Match[str]) -> Iterator[Spelled]:
    number, decimals = match["number"], match["decimals"] or ""
    value = _chinese_value(number) + _chinese_value(decimals) / 10 ** len(decimals)
    scale = CHINESE_SCALES.get(match["scale"], 1)
    step = scale / 10 ** len(decimals) if decimals else CHINESE_SCALES.get(number[-1], 1)
    if match["unit"] == "成" and value < 10:
        yield *match.span(), value * 10, 10, "percent"
    if match["unit"] == "月":
        yield *match.span(), value, 1, "month"
    else:
        kind: Literal["plain", "percent"] = "percent" if match["percent"] else "plain"
        yield *match.span(), value * scale, step if step > 10 else min(step, 1), kind


def _chinese_value(number: str) -> float:
    total, section, digits = 0.0, 0.0, 0.0
    for character in number:
        if character in _CHINESE_DIGITS:
            digits = digits * 10 + _CHINESE_DIGITS[character]
            continue
        scale = CHINESE_SCALES[character]
        if scale < 1e4:
            section += (digits or 1) * scale
        elif total < scale:
            total, section = ((total + section + digits) or 1) * scale, 0
        else:
            total, section = total + (section + digits) * scale, 0
        digits = 0
    return total + section + digits
