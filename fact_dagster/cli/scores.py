"""`fact scores`, and the score table that other commands print too."""

from argparse import Namespace
from itertools import groupby
from typing import TYPE_CHECKING

from fact_dagster.cli.command import Commands, add_command
from fact_dagster.cli.terminal import show, show_json, show_table, tell
from fact_dagster.score.rates import COUNTS
from fact_dagster.text.phrases import percent, with_interval
from fact_dagster.text.safe import one_line

if TYPE_CHECKING:
    from fact_dagster.score.score import Score

_COUNTS = ("tasks", *COUNTS)


def add_to(commands: Commands) -> None:
    add_command(commands, "scores", _scores, "Show the stored scores.", "home", "window", "json")


def _scores(args: Namespace) -> None:
    from fact_dagster.results.scores import scores_in
    from fact_dagster.store.home import Home

    with Home.at(args.home).reading() as db:
        scores = scores_in(db, args.window)
    if not scores:
        tell("There are no scores here yet. `fact run FILE` makes some.")
    if args.json:
        show_json(scores)
    else:
        show_scores(scores)


def show_scores(scores: list["Score"]) -> None:
    """Two narrow tables for each window: the rates, then the counts behind them."""
    notes = {note: 0 for score in scores for note in score.caveats}
    notes = {note: number for number, note in enumerate(notes, 1)}
    for window, group in groupby(scores, lambda score: score.window):
        rows = list(group)
        show(f"\n{window}\n")
        show_table(
            [
                "system",
                "judge",
                "c_acc (95%)",
                "valid_rate (95%)",
                "strict",
                "e_cit",
                "cited",
                "notes",
            ],
            [_rates(score, notes) for score in rows],
            numeric=range(2, 7),
        )
        show()
        show_table(
            ["system", "judge", *_COUNTS],
            [[s.system, s.judge, *(f"{getattr(s, name):,}" for name in _COUNTS)] for s in rows],
            numeric=range(2, 9),
        )
    if scores:
        show("\nc_acc is a mean over tasks, and unusable pages count against it;")
        show("valid_rate pools the pairs and leaves those pages out.")
    for note, number in notes.items():
        show(f"[{number}] {one_line(note)}")


def _rates(score: "Score", notes: dict[str, int]) -> list[str]:
    return [
        score.system,
        score.judge,
        with_interval(*score.with_ends("c_acc")),
        with_interval(*score.with_ends("valid_rate")),
        percent(score.c_acc_strict),
        "n/a" if score.e_cit is None else f"{score.e_cit:.2f}",
        percent(score.cited_share),
        " ".join([*score.marks, *(f"[{notes[note]}]" for note in score.caveats)]),
    ]
