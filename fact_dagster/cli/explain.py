"""`fact explain`: the command, and the arithmetic of a score."""

from argparse import Namespace
from math import fsum
from typing import TYPE_CHECKING, Any

from fact_dagster.cli.command import Commands, add_command
from fact_dagster.cli.evidence import show_calls, show_markers, show_pair, show_task
from fact_dagster.cli.terminal import show, show_json, show_table
from fact_dagster.model import PAGE_STATUSES, PAIR_VERDICTS
from fact_dagster.score.rates import COUNTS
from fact_dagster.text.phrases import counted
from fact_dagster.text.safe import one_line

if TYPE_CHECKING:
    from fact_dagster.score.lineage import TracedPair, TracedTask
    from fact_dagster.score.score import Score

Row = dict[str, Any]

_COSTLIEST = 5


def add_to(commands: Commands) -> None:
    about = "Walk one score down to its tasks, pairs and evidence."
    flags = ("home", "system", "window", "judge", "json")
    parser = add_command(commands, "explain", _explain, about, *flags)
    parser.add_argument("--task", metavar="T", help="One task's pairs, with all behind them.")
    parser.add_argument("--pair", metavar="ID", help="One pair, with all behind it.")
    parser.add_argument(
        "--lost", action="store_true", help="The pairs that cost points, the costliest first."
    )
    for flag, choices, about in (
        ("--verdict", PAIR_VERDICTS, "Only pairs with this verdict"),
        ("--status", PAGE_STATUSES, "Only pairs whose page has this status"),
    ):
        parser.add_argument(
            flag, choices=choices, action="append", default=[], help=f"{about}; may be repeated."
        )


def _explain(args: Namespace) -> None:
    from fact_dagster.results.explain import Selection, costliest_first, explain_score
    from fact_dagster.results.scores import current_score
    from fact_dagster.store.home import Home

    selection = Selection(args.task, args.pair, tuple(args.verdict), tuple(args.status), args.lost)
    with Home.at(args.home).reading() as db:
        explained = explain_score(
            db, current_score(db, args.system, args.window, args.judge), selection
        )
    if args.json:
        show_json(explained)
        return
    score, tasks, pairs = explained["score"], explained["tasks"], explained["pairs"]
    _show_heading(score)
    if selection.in_depth:
        task_id = args.task or next((pair.task_id for pair in pairs), None)
        _show_arithmetic(score, tasks)
        for task in tasks:
            if task.task_id == task_id:
                show_task(task, score.tasks)
    else:
        _show_tasks(tasks)
        _show_arithmetic(score, tasks)
        _show_losses(explained["losses"], score)
    if selection == Selection():
        _show_costliest(costliest_first(pairs))
        return
    show(f"\n{len(pairs):,} of the score's {counted(score.pairs, 'pair')}:")
    snapshots = {row["snapshot_id"]: row for row in explained.get("snapshots", [])}
    for pair in pairs:
        show_pair(pair, snapshots if selection.in_depth else None)
    if args.task is not None:
        show_markers(explained["unresolved"])
    show_calls(explained.get("calls", []))


def _show_heading(score: "Score") -> None:
    show(one_line(f"{score.system} in {score.window}"))
    method = ", ".join(
        f"{part} {getattr(score, part)}" for part in ("extractor", "fetcher", "judge")
    )
    show(one_line(f"{method}; scored in Dagster run {score.run_id}"))


def _show_tasks(tasks: list["TracedTask"]) -> None:
    rows = [
        [one_line(t.task_id, 40), *(f"{getattr(t, name):,}" for name in COUNTS), *_accuracy(t)]
        for t in tasks
    ]
    totals = (f"{sum(getattr(task, name) for task in tasks):,}" for name in COUNTS)
    rows.append(["all", *totals, "sum", _decimal(_sum_of_accuracies(tasks))])
    show()
    show_table(["task", *COUNTS, "", "accuracy"], rows, numeric=range(1, 9))


def _accuracy(task: "TracedTask") -> tuple[str, str]:
    judged = task.pairs - task.pending
    how = f"{task.supported}/{judged}" if judged else "waiting" if task.waiting else "no pair"
    return how, _decimal(task.accuracy)


def _show_arithmetic(score: "Score", tasks: list["TracedTask"]) -> None:
    total, number = _sum_of_accuracies(tasks), score.tasks
    yes, no = score.supported, score.unsupported
    show()
    if total is None:
        show("c_acc      = n/a: no pair has a verdict")
    else:
        sums = f"{total:.6f} / {number}"
        show(f"c_acc      = sum of accuracies / tasks = {sums} = {_rate(score, 'c_acc')}")
    if yes + no:
        formula = f"supported / (supported + unsupported) = {yes} / ({yes} + {no})"
        show(f"valid_rate = {formula} = {_rate(score, 'valid_rate')}")
    else:
        show("valid_rate = n/a: no pair is supported or unsupported")
    if total is not None:
        show(f"e_cit      = supported / tasks = {yes} / {number} = {score.e_cit:.2f}")
        if any(task.waiting for task in tasks):
            show("A waiting task has no verdict yet, and counts as the mean of the judged tasks.")
    for caveat in score.caveats:
        show(f"Note: {one_line(caveat)}")


def _show_losses(losses: list[Row], score: "Score") -> None:
    if not losses:
        return
    causes = {
        "no pair": "the task has no pair",
        "unsupported": "the page does not support the statement",
        "unknown": "the judge could not decide",
    }
    rows = [
        [
            f"{100 * loss['cost']:.2f}",
            f"{loss['count']:,}",
            causes.get(loss["outcome"], f"the page is {loss['outcome']}"),
        ]
        for loss in losses
    ]
    show(f"\nWhere c_acc lost its {100 - 100 * (score.c_acc or 0):.2f} points:\n")
    show_table(["points", "count", "cause"], rows, numeric=(0, 1))


def _show_costliest(lost: list["TracedPair"]) -> None:
    if lost:
        shown = lost[:_COSTLIEST]
        show(f"\nThe costliest {len(shown)} of {counted(len(lost), 'pair')} that cost points:")
        for pair in shown:
            show_pair(pair, None)
    show("\n--lost lists all that cost points; --task T and --pair ID go down to the evidence.")


def _sum_of_accuracies(tasks: list["TracedTask"]) -> float | None:
    accuracies = [task.accuracy for task in tasks if task.accuracy is not None]
    return fsum(accuracies) if accuracies else None


def _decimal(number: float | None) -> str:
    return "n/a" if number is None else f"{number:.6f}"


def _rate(score: "Score", name: str) -> str:
    rate, low, high = (None if end is None else 100 * end for end in score.with_ends(name))
    return f"{rate:.2f}%" + ("" if low is None else f" (95%: {low:.1f} to {high:.1f})")
