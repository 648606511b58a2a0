"""`fact compare`: the command, and two scores task by task."""

from argparse import ArgumentTypeError, Namespace
from functools import partial
from pathlib import Path
from typing import Any

from fact_dagster.cli.beside_paper import (
    RATES,
    agreement_line,
    points,
    show_beside_paper,
    show_judges,
    with_interval,
)
from fact_dagster.cli.command import GATE_FAILED, INCOMPLETE, Commands, add_command
from fact_dagster.cli.terminal import show, show_json, show_table, tell
from fact_dagster.errors import InputError
from fact_dagster.text.phrases import counted, percent
from fact_dagster.text.safe import one_line

Row = dict[str, Any]

_STATUS = {"passed": 0, "undecided": INCOMPLETE, "dropped": GATE_FAILED}


def add_to(commands: Commands) -> None:
    about = "Set scores beside the paper's table, or compare two scores task by task."
    parser = add_command(commands, "compare", _compare, about, "home", "window", "judge", "json")
    parser.add_argument(
        "a", nargs="?", metavar="A", help="The baseline: SYSTEM[@WINDOW][#JUDGE], or an export."
    )
    parser.add_argument("b", nargs="?", metavar="B", help="The score to set against it.")
    parser.add_argument(
        "--max-drop",
        metavar="N",
        type=_points,
        help="Exit 4 if B is over N points below A and the interval excludes 0; "
        "3 if that cannot be told.",
    )
    parser.add_argument("--rate", choices=RATES, help="The rate that --max-drop watches (both).")


def _points(text: str) -> float:
    try:
        if 0 <= (number := float(text)) <= 100:
            return number
    except ValueError:
        pass
    raise ArgumentTypeError(f"'{text}' is not a number of points from 0 to 100")


def _compare(args: Namespace) -> int:
    if args.rate and args.max_drop is None:
        raise InputError("--rate goes with --max-drop")
    if args.b is not None:
        return _two_scores(args)
    if args.a is not None or args.max_drop is not None:
        raise InputError("Name two scores, the baseline first: fact compare A B")
    _beside_paper(args)
    return 0


def _beside_paper(args: Namespace) -> None:
    from fact_dagster.results.compare import compare_judges
    from fact_dagster.results.lineage import read_prompts_of
    from fact_dagster.results.paper import SOURCE, beside_paper
    from fact_dagster.results.scores import scores_in
    from fact_dagster.store.home import Home
    from fact_dagster.store.windows import all_windows

    with Home.at(args.home).reading() as db:
        scores = [s for s in scores_in(db, args.window) if args.judge in (None, s.judge)]
        if args.judge is not None and not scores:
            raise InputError(f"No score here has the judge '{args.judge}'")
        beside = beside_paper(scores, partial(read_prompts_of, db), all_windows(db))
        found = {"printed_in": SOURCE, **vars(beside)}
        found["judges"] = compare_judges(db, scores)
    if args.json:
        show_json(found)
    else:
        show_beside_paper(found)
        show_judges(found["judges"])


def _two_scores(args: Namespace) -> int:
    from fact_dagster.reports.stages import METHOD_FILE
    from fact_dagster.results.compare import compare, gate
    from fact_dagster.results.compared_scores import find_compared
    from fact_dagster.store.home import Home

    with Home.at(args.home).reading() as db:
        a, b = (find_compared(db, name, args.window, args.judge) for name in (args.a, args.b))
    for name in (args.a, args.b):
        if a == b and not a.folder and (Path(name) / METHOD_FILE).exists():
            raise InputError(
                f"{name} is both a system and an export; write ./{name} for the export"
            )
    comparison = compare(a, b)
    comparison["gate"] = None
    if args.max_drop is not None:
        comparison["gate"] = gate(comparison, args.max_drop, [args.rate] if args.rate else RATES)
    if args.json:
        show_json(comparison)
    else:
        _show_comparison(comparison)
    if not (decision := comparison["gate"]):
        return 0
    said = f"{decision['result'].capitalize()}: {'; '.join(decision['reasons'])}."
    if args.json:
        tell(said)
    else:
        show(f"\n{said}")
    return _STATUS[decision["result"]]


def _show_comparison(comparison: Row) -> None:
    for title, side in (("A, the baseline", comparison["a"]), ("B", comparison["b"])):
        source = f", from {side['folder']}" if side["folder"] else ""
        show(one_line(f"{title}: {side['system']} in {side['window']}{source}"))
        method = ", ".join(f"{part} {side[part]}" for part in ("extractor", "fetcher", "judge"))
        for line in (method, *side["caveats"]):
            show(f"  {one_line(line)}")
    tasks = comparison["tasks"]
    if moved := sorted((t for t in tasks if t["difference"]), key=lambda t: t["difference"]):
        show(f"\nAccuracy differs on {len(moved):,} of {counted(len(tasks), 'task')}:\n")
        rows = [
            [one_line(t["task_id"], 40), percent(t["a"]), percent(t["b"]), points(t["difference"])]
            for t in moved
        ]
        show_table(["task", "A", "B", "B - A"], rows, numeric=(1, 2, 3))
    show(f"\nOver the {counted(len(tasks), 'task')} that both have:\n")
    rows = [
        [name, percent(found["a"]), percent(found["b"]), with_interval(found)]
        for name, found in ((name, comparison[name]) for name in RATES)
    ]
    show_table(["", "A", "B", "B - A, in points (95%)"], rows, numeric=(1, 2, 3))
    if comparison["agreement"]:
        show(f"\n{agreement_line(comparison['agreement'])}")
    notes = comparison["caveats"]
    if differences := comparison["method_differences"]:
        notes = [f"The methods differ: {'; '.join(differences)}.", *notes]
    if notes:
        show()
    for note in notes:
        show(f"Note: {one_line(note)}")
