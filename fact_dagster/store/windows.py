"""The collection windows of a home: the built-in ones, and those that users add."""

import re
from datetime import date

from fact_dagster.errors import InputError
from fact_dagster.reference import Window, built_in_windows
from fact_dagster.store.home import Home
from fact_dagster.store.tables import WINDOWS
from fact_dagster.store.transaction import Transaction


def all_windows(db: Transaction) -> list[Window]:
    return [*built_in_windows(), *(Window(**row) for row in db.select(WINDOWS))]


def find_window(db: Transaction, prefix: str) -> Window:
    windows = all_windows(db)
    matches = [w for w in windows if w.name == prefix] or [
        w for w in windows if w.name.startswith(prefix)
    ]
    if len(matches) == 1:
        return matches[0]
    names = ", ".join(window.name for window in matches or windows)
    if matches:
        raise InputError(f"'{prefix}' fits several windows: {names}")
    raise InputError(
        f"No window starts with '{prefix}'. There are: {names}. "
        "Add one with `fact windows add NAME START END`."
    )


def add_window(home: Home, name: str, starts: date, ends: date) -> None:
    if not re.fullmatch(r"[^\W_][\w.-]{0,63}", name):
        raise InputError(
            f"'{name}' cannot name a window: use up to 64 letters, digits, dots, dashes and "
            "underscores, starting with a letter or digit"
        )
    if ends < starts:
        raise InputError(f"The window would end ({ends}) before it starts ({starts})")
    with home.writing() as db:
        for window in all_windows(db):
            if window == Window(name, starts, ends):
                return
            if window.name.casefold() == name.casefold():
                raise InputError(f"There is a window named {window.name} already")
        db.insert(WINDOWS, [{"name": name, "starts": starts, "ends": ends}])
