"""Read and check all that a run is given, before the home is touched."""

import importlib.util
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from fact_dagster.errors import InputError
from fact_dagster.model import Report, Task
from fact_dagster.options import Options
from fact_dagster.reference import UNDATED, paper_system
from fact_dagster.reports import ReportSet, read_pages, read_reports, read_tasks
from fact_dagster.store.methods import load_methods
from fact_dagster.store.transaction import Transaction
from fact_dagster.store.windows import find_window
from fact_dagster.text.safe import storable

HOW_TO_ADD = (
    "Add some with `fact run FILE --window {window}`, or in the Dagster UI's launchpad under "
    "resources > options > config > files."
)


@dataclass(frozen=True)
class Intake:
    reports: Mapping[str, tuple[Report, ...]] = field(default_factory=dict)  # by system
    tasks: Mapping[str, Task] | None = None
    pages: Mapping[str, str] | None = None
    prompts: Mapping[str, str] | None = None
    collected: date | None = None
    notes: tuple[str, ...] = ()  # such as the files that were passed over

    @property
    def files(self) -> list[str]:
        files = (report.file for reports in self.reports.values() for report in reports)
        return [str(Path(file).absolute()) for file in dict.fromkeys(files)]

    @property
    def changes_reports(self) -> bool:
        return any((self.reports, self.tasks, self.pages, self.collected))


def read_intake(options: Options) -> Intake:
    _check_choices(options)
    prompts = None
    if options.prompts:
        from fact_dagster.llm import read_prompts

        prompts = read_prompts(Path(options.prompts))
    sets = [found for file in dict.fromkeys(options.files) for found in read_reports(Path(file))]
    return Intake(
        collected=parse_date(options.collected) if options.collected else None,
        reports=_reports_by_system(sets, options.system),
        notes=tuple(note for found in sets for note in found.notes),
        tasks=read_tasks(Path(options.tasks)) if options.tasks else None,
        pages=read_pages(Path(options.pages)) if options.pages else None,
        prompts=prompts,
    )


def parse_date(text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise InputError(f"'{text}' is not a date; write it as YYYY-MM-DD") from None


def split_by_window(
    db: Transaction, options: Options, intake: Intake, prefix: str | None
) -> dict[str, Intake]:
    """The windows that a run covers, each with its share of the reports."""
    if prefix is not None:
        return {find_window(db, prefix).name: intake}
    if intake.reports:
        shares: dict[str, dict[str, tuple[Report, ...]]] = {}
        for system, reports in intake.reports.items():
            shares.setdefault(_default_window(system, reports), {})[system] = reports
        return {window: replace(intake, reports=shares[window]) for window in sorted(shares)}
    windows = {window for window, system in load_methods(db) if options.system in (None, system)}
    if not windows:
        lack = f"no system named '{options.system}'" if options.system else "no reports"
        raise InputError(f"This home has {lack}. Add some with `fact run FILE`.")
    return dict.fromkeys(sorted(windows), intake)


def _default_window(system: str, reports: tuple[Report, ...]) -> str:
    file_names = [Path(report.file).name.removesuffix(".gz") for report in reports[:1]]
    for name in (system, *(Path(name).stem for name in file_names)):
        if printed := paper_system(name):
            return printed.window
    return UNDATED


def _reports_by_system(sets: list[ReportSet], name: str | None) -> dict[str, tuple[Report, ...]]:
    systems: dict[str, dict[str, Report]] = {}
    for found in sets:
        reports = systems.setdefault(storable(name or found.system), {})
        for report in found.reports:
            if first := reports.get(report.task_id):
                cause = f"task {report.task_id} has a report already, in {first.file}"
                raise InputError.at(report.file, report.line, cause)
            reports[report.task_id] = report
    return {system: tuple(reports.values()) for system, reports in systems.items()}


def _check_choices(options: Options) -> None:
    if options.system is not None and not options.system.strip():
        raise InputError("The system's name is empty")
    if options.offline and options.online:
        raise InputError("Choose --offline or --online, not both")
    if options.append and not options.files:
        raise InputError("--append needs a file of reports to add")
    for name in ("max_tokens", "concurrency", "workers"):
        if (value := getattr(options, name)) is not None and value < 1:
            raise InputError(f"--{name.replace('_', '-')} must be 1 or more, not {value}")
    for host in options.allow_host:
        if "/" in host or not host.strip():
            raise InputError(f"--allow-host takes HOST or HOST:PORT, not '{host}'")
    if options.workers and options.scheduler:
        raise InputError("Choose --workers or --scheduler, not both")
    if (options.workers or options.scheduler) and not importlib.util.find_spec("distributed"):
        raise InputError('Dask is not installed. In a clone, run: pip install ".[dask]"')
