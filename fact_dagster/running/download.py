"""Get the benchmark's public files, and work out which of them a home still lacks."""

from dataclasses import dataclass

from fact_dagster.fetch.benchmark import download_files
from fact_dagster.net.network import Network
from fact_dagster.options import Options
from fact_dagster.reference import paper_systems
from fact_dagster.settings import OFFLINE, checked_environment
from fact_dagster.store.home import Home
from fact_dagster.store.methods import load_methods
from fact_dagster.work import Observer


@dataclass(frozen=True)
class Addition:
    window: str
    options: Options
    has_verdicts: bool


@dataclass(frozen=True)
class Downloaded:
    additions: list[Addition]
    is_whole: bool


def download(home: Home, options: Options, observer: Observer) -> Downloaded:
    env = checked_environment()
    network = Network(options.offline or OFFLINE.read(env), options.allow_host, env)
    with home.lock("download"):
        got = download_files(home.path / "downloads", network)
    with home.reading() as db:
        present = load_methods(db)
    for system, problem in got.problems.items():
        observer.say(f"{system}: {problem}")
    additions = []
    for printed in paper_systems():
        system = printed.file_name or ""
        if system not in got.reports:
            continue
        file = got.reports[system]
        if (printed.window, system) in present:
            observer.say(f"{system} is in {printed.window} already, and stays as it is ({file}).")
            continue
        has_verdicts = file.name == "validated.jsonl"
        carrying = "with the benchmark's verdicts" if has_verdicts else "to score with `fact run`"
        observer.say(f"Adding {system} to {printed.window}, {carrying}.")
        adding = Options(files=(str(file),), system=system, tasks=str(got.tasks))
        additions.append(Addition(printed.window, adding, has_verdicts))
    lacking = [row.name for row in paper_systems() if row.file_name not in got.reports]
    observer.say(
        f"No reports were found for {len(lacking)} of the paper's systems: {', '.join(lacking)}."
    )
    return Downloaded(additions, is_whole=not got.problems)
