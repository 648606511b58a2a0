"""The stored scores, each with whether it is current and what to bear in mind."""

import shlex

from fact_dagster.errors import InputError, StaleError
from fact_dagster.results.caveats import caveats, count_late_pages
from fact_dagster.store.methods import load_methods
from fact_dagster.store.schema import Row
from fact_dagster.store.step_tables import SYSTEM_SCORES
from fact_dagster.store.steps import SCORE, Freshness
from fact_dagster.store.transaction import Transaction
from fact_dagster.store.windows import find_window
from fact_dagster.text.phrases import listed


def read_scores(db: Transaction, **match: object) -> list[Row]:
    """`match` narrows them by window or system."""
    scores = db.select(SYSTEM_SCORES, (), **match)
    state = Freshness(db, reread_rows=bool(scores), **match)
    late = count_late_pages(db) if scores else {}
    for score in scores:
        key = (score["window"], score["system"])
        why_stale = state.why_stale(*key, SCORE, score["judge"])
        score["stale"] = why_stale is not None
        score["caveats"] = caveats(score, why_stale, 0 if why_stale else late.get(key, 0))
    return scores


def find_system(db: Transaction, system: str | None, window: str | None) -> tuple[str, str]:
    """The one (window, system) that a user means; either may be left out where that is clear."""
    known = list(load_methods(db, **({"window": find_window(db, window).name} if window else {})))
    matches = [key for key in known if system in (None, key[1])]
    if len(matches) == 1:
        return matches[0]
    names = listed(sorted({name for _, name in known}), 20)
    if not known:
        raise InputError("There are no reports here yet. Add some with `fact run FILE`.")
    if not matches:
        raise InputError(f"There is no system named '{system}'. There are: {names}")
    if len({name for _, name in matches}) > 1:
        raise InputError(f"Name a system with --system: {names}")
    raise InputError(
        f"{matches[0][1]} is in several windows; choose one with --window: "
        + listed([name for name, _ in matches])
    )


def current_score(
    db: Transaction, system: str | None, window: str | None, judge: str | None = None
) -> Row:
    """One score, by default under the judge named last. A stale one is refused."""
    window, system = find_system(db, system, window)
    state = Freshness(db, window=window, system=system)
    named_last = state.methods[window, system].judge_name
    if judge is None:
        judge = named_last
    elif judge not in state.judges(window, system):
        judges = listed(state.judges(window, system)) or "none"
        raise InputError(f"{system} has no judge named '{judge}'. It has: {judges}")
    if why := state.why_stale(window, system, SCORE, judge):
        command = ["fact", "run", "--window", window, "--system", system]
        command += [] if judge == named_last else ["--judge", judge]
        raise StaleError(
            f"The score of {system} under {judge} is stale: {why}. "
            f"Bring it up to date with `{shlex.join(command)}`."
        )
    [score] = db.select(SYSTEM_SCORES, (), window=window, system=system, judge=judge)
    late = count_late_pages(db).get((window, system), 0)
    return score | {"stale": False, "caveats": caveats(score, None, late)}
