"""`fact export`."""

from argparse import Namespace
from pathlib import Path

from fact_dagster.cli.command import Commands, add_command
from fact_dagster.cli.terminal import show, tell


def add_to(commands: Commands) -> None:
    about = "Write one score as the release's stage files."
    parser = add_command(commands, "export", _export, about, "home", "system", "window", "judge")
    parser.add_argument(
        "--out", metavar="DIR", type=Path, required=True, help="The folder to fill."
    )


def _export(args: Namespace) -> None:
    from fact_dagster.results.release import export_release
    from fact_dagster.results.scores import current_score
    from fact_dagster.store.home import Home

    with Home.at(args.home).reading() as db:
        score = current_score(db, args.system, args.window, args.judge)
        export_release(db, score, args.out)
    show(f"Wrote the four stage files, fact_result.txt and method.json to {args.out}")
    for caveat in score["caveats"]:
        tell(caveat)
