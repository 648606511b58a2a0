"""Reading the user's table of prices."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

from fact_dagster.errors import InputError
from fact_dagster.files import Record, read_records
from fact_dagster.text.safe import one_line

# Each column of dollars, and its name in genai-prices.
_AMOUNTS = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cached_input": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
    "searches": "web_searches_kcount",
}
_COLUMNS = ("model", *_AMOUNTS, "over_tokens", "from")
# A spreadsheet may write $0.30 or 0,30. 1,250 could be either of two numbers, and is refused.
_AMOUNT = re.compile(
    r"\$? ?([0-9]{1,6}(?:(?:\.[0-9]*)?(?:[eE][-+]?0?[0-9])?|,[0-9]{1,2})|0,[0-9]+|\.[0-9]+)"
)
_WHOLE_NUMBER = re.compile(r"[0-9]{1,9}(?:\.0)?|[0-9]{1,3}(?:,[0-9]{3}){1,2}")
# Other tables price one token. Taken for a million, such a price would let any run pass its cap.
_LEAST_AMOUNT = Decimal("0.001")


@dataclass(frozen=True)
class Price:
    rates: dict[str, Decimal]
    over_tokens: int  # it holds for the whole of a request whose prompt is longer than this
    since: date


PriceTable = dict[str, list[Price]]  # by PROVIDER:MODEL, in lower case


def read_price_table(path: Path) -> PriceTable:
    table: PriceTable = {}
    for record in read_records(path, expect=_COLUMNS):
        try:
            name, price = _read_row(record)
            for other in table.setdefault(name, []):
                if (other.over_tokens, other.since) == (price.over_tokens, price.since):
                    raise ValueError(f"{name} has a price already")
        except ValueError as error:
            raise InputError.at(path, record.line, str(error)) from None
        table[name].append(price)
    if not table:
        raise InputError.at(path, None, "the table holds no prices")
    return table


def _read_row(record: Record) -> tuple[str, Price]:
    cells = {
        re.sub(r"[\s-]+", "_", name): str(value).strip()
        for name, value in record.fields.items()
        if value is not None and str(value).strip()
    }
    # A misspelt column would leave its price out without a word.
    if strange := sorted(cells.keys() - {*_COLUMNS, "note"}):
        known = ", ".join(_COLUMNS)
        raise ValueError(f"there is no column {_quoted(strange[0])}; use {known} or note")
    name = cells.get("model", "")
    if not (re.fullmatch(r"[^\s:]+:\S+", name) and name.isprintable()):
        raise ValueError(f"'model' must be PROVIDER:MODEL, not {_quoted(name)}")
    amounts = {column: _amount(column, cells[column]) for column in _AMOUNTS if column in cells}
    for column in ("input", "output"):
        if column not in amounts:
            raise ValueError(f"{name} has no '{column}' price; write 0 if it is free")
    return name.casefold(), Price(
        {_AMOUNTS[column]: amount for column, amount in amounts.items()},
        _tokens(cells.get("over_tokens", "0")),
        _day(cells["from"]) if "from" in cells else date.min,
    )


def _amount(column: str, text: str) -> Decimal:
    found = _AMOUNT.fullmatch(text)
    amount = Decimal(found[1].replace(",", ".")) if found else None
    if amount is None or 0 < amount < _LEAST_AMOUNT:
        unit = "a thousand searches" if column == "searches" else "a million tokens"
        raise ValueError(f"'{column}' must be dollars for {unit}, as in 2.50, not {_quoted(text)}")
    return amount


def _tokens(text: str) -> int:
    if not _WHOLE_NUMBER.fullmatch(text):
        raise ValueError(f"'over_tokens' must be a whole number, not {_quoted(text)}")
    return int(float(text.replace(",", "")))


def _day(text: str) -> date:
    try:
        return datetime.fromisoformat(text).date()
    except ValueError:
        raise ValueError(f"'from' must be a date, YYYY-MM-DD, not {_quoted(text)}") from None


def _quoted(text: str) -> str:
    return repr(one_line(text, 60))
