"""Choose each system's method: a flag, else what its files carry, else what it remembers."""

from collections.abc import Mapping
from dataclasses import replace

from fact_dagster import llm
from fact_dagster.environment import forced_offline
from fact_dagster.errors import InputError
from fact_dagster.fetch import make_fetcher
from fact_dagster.method import FETCHERS, LOCAL, RECORDED, RULES, Method, is_model
from fact_dagster.model import STAGES
from fact_dagster.net.network import Network
from fact_dagster.options import Options
from fact_dagster.pipeline.intake import HOW_TO_ADD, Intake
from fact_dagster.reference import PAPER_MODEL
from fact_dagster.store.methods import load_methods
from fact_dagster.store.step_tables import RAW_REPORTS
from fact_dagster.store.transaction import Transaction

PRESET_NOTE = (
    "The preset follows the release's rules in this project's own prompts, "
    "so its scores approximate the release's."
)
_MODELS = "gemini:MODEL, openai:MODEL or openrouter:MODEL"


def plan_methods(
    db: Transaction, window: str, options: Options, intake: Intake, env: dict[str, str]
) -> dict[str, Method]:
    """The systems that a run covers: those it adds, else the one it names, else the window's."""
    everywhere = load_methods(db)
    remembered = {system: method for (w, system), method in everywhere.items() if w == window}
    systems = list(intake.reports) or [s for s in remembered if options.system in (None, s)]
    if not systems:
        lack = f"no system named '{options.system}'" if options.system else "no reports"
        raise InputError(f"The window {window} has {lack}. " + HOW_TO_ADD.format(window=window))
    options = _spell_out(options, env)
    # A home that was told to stay offline does not go online because a system is added.
    default = Method(offline=any(method.offline for method in everywhere.values()))
    methods = {}
    for system in systems:
        method = remembered.get(system, default)
        carried = _carried(db, window, system, options, intake)
        if system in intake.reports and not (options.append and system in remembered):
            method = _for_new_reports(method, carried)
        methods[system] = _with_choices(method, options, intake)
        _check(system, methods[system], carried, options)
    for name in {name for method in methods.values() for name in method.chain} - {RECORDED}:
        make_fetcher(name, Network(env=env))  # refuses bad settings
    return methods


def judging_method(options: Options, intake: Intake, env: dict[str, str]) -> Method:
    """For judging alone, where no system remembers anything."""
    options = _spell_out(options, env)
    method = _with_choices(Method(), options, intake)
    _check("this command", method, set(), options)
    return method


def check_keys(options: Options, methods: Mapping[str, Method], env: dict[str, str]) -> None:
    """Refuse a model that this run names but could not call, before anything is changed."""
    named = _spell_out(options, env)
    if not all(method.offline and not method.allow_hosts for method in methods.values()):
        for name in (named.extractor, named.judge):
            if name and is_model(name):
                llm.check_model(name, Network(env=env))


def _spell_out(options: Options, env: dict[str, str]) -> Options:
    if forced_offline(env):
        if options.online:
            raise InputError("FACT_OFFLINE is set; unset it to go online")
        options = replace(options, offline=True)
    if options.judge and options.judge.endswith("+passages"):
        options = replace(options, judge=options.judge.removesuffix("+passages"), passages=True)
    if options.preset is not None:
        if options.preset not in ("paper", "leaderboard"):
            raise InputError(f"There is no preset '{options.preset}'; choose paper or leaderboard")
        model = PAPER_MODEL if options.preset == "paper" else llm.leaderboard_model(env)
        options = replace(
            options,
            extractor=options.extractor or model,
            fetcher=options.fetcher or "jina",
            judge=options.judge or model,
        )
    check_name("extractor", options.extractor, (RULES, RECORDED))
    check_name("judge", options.judge, (LOCAL, RECORDED))
    if options.fetcher is not None:
        chain = list(dict.fromkeys(name.strip() for name in options.fetcher.split(",")))
        for name in set(chain) - set(FETCHERS):
            raise InputError(f"There is no fetcher '{name}'; choose from {', '.join(FETCHERS)}")
        if options.pages and RECORDED not in chain:
            chain.insert(0, RECORDED)
        options = replace(options, fetcher=",".join(chain))
    return options


def check_name(role: str, name: str | None, built_in: tuple[str, ...]) -> None:
    if name is not None and name not in built_in:
        provider, _, model = name.partition(":")
        if provider not in ("gemini", "openai", "openrouter") or not model.strip():
            raise InputError(
                f"There is no {role} '{name}'; choose {', '.join(built_in)}, {_MODELS}"
            )


def _carried(
    db: Transaction, window: str, system: str, options: Options, intake: Intake
) -> set[str]:
    """Which of the extractor's, fetcher's and judge's work comes with the system's reports."""
    added = intake.reports.get(system, ())
    reports = {}
    if options.append or not added:
        columns = ["task_id", "recorded_stage", "page_sets"]
        for row in db.select(RAW_REPORTS, columns, window=window, system=system):
            reports[row["task_id"]] = (row["recorded_stage"], bool(row["page_sets"]))
    for report in added:
        reports[report.task_id] = (report.recorded.stage if report.recorded else None, False)
    reached = max((STAGES.index(stage) for stage, _ in reports.values() if stage), default=-1)
    has_pages = intake.pages is not None or any(pages for _, pages in reports.values())
    carried = {
        "extractor": reached >= 0,
        "fetcher": reached >= STAGES.index("scraped") or has_pages,
        "judge": reached >= STAGES.index("validated") and intake.pages is None,
    }
    return {part for part, is_carried in carried.items() if is_carried}


def _for_new_reports(method: Method, carried: set[str]) -> Method:
    if "extractor" in carried or method.extractor == RECORDED:
        extractor = RECORDED if "extractor" in carried else RULES
        method = replace(method, extractor=extractor, extractor_prompts={})
    if "judge" in carried or method.judge == RECORDED:
        judge = RECORDED if "judge" in carried else LOCAL
        method = replace(method, judge=judge, passages=False, judge_prompts={})
    live = ",".join(name for name in method.chain if name != RECORDED) or Method.fetcher
    return replace(method, fetcher=RECORDED if "fetcher" in carried else live)


def _with_choices(method: Method, options: Options, intake: Intake) -> Method:
    if options.extractor:
        method = replace(method, extractor=options.extractor, extractor_prompts={})
    if options.judge:
        method = replace(method, judge=options.judge, passages=False, judge_prompts={})
    if options.fetcher:
        method = replace(method, fetcher=options.fetcher)
    elif intake.pages is not None and RECORDED not in method.chain:
        method = replace(method, fetcher=RECORDED)
    own_pages = method.fetcher == RECORDED and intake.pages is None
    if method.judge == RECORDED and not options.judge:
        method = (
            method if method.extractor == RECORDED and own_pages else replace(method, judge=LOCAL)
        )
    if intake.prompts is not None:
        judging = {k: v for k, v in intake.prompts.items() if k.startswith("judge.")}
        extracting = {k: v for k, v in intake.prompts.items() if k not in judging}
        method = replace(
            method,
            judge_prompts=judging if is_model(method.judge) else {},
            extractor_prompts=extracting if is_model(method.extractor) else {},
        )
    return replace(
        method,
        passages=method.passages or options.passages,
        offline=options.offline or (method.offline and not options.online),
        allow_hosts=tuple(sorted(set(options.allow_host))) or method.allow_hosts,
        expected_tasks=method.expected_tasks if intake.tasks is None else tuple(intake.tasks),
    )


def _check(system: str, method: Method, carried: set[str], options: Options) -> None:
    if method.extractor == RECORDED and "extractor" not in carried:
        raise InputError(f"The reports of {system} carry no recorded pairs; give a stage file")
    if RECORDED in method.chain and "fetcher" not in carried:
        raise InputError(
            f"The reports of {system} carry no recorded pages; give --pages or a later stage file"
        )
    if method.judge == RECORDED:
        if (method.extractor, method.fetcher) != (RECORDED, RECORDED) or options.pages:
            raise InputError("Recorded verdicts apply only to the recorded pairs and pages")
        if "judge" not in carried:
            raise InputError(f"The reports of {system} carry no verdicts; give validated.jsonl")
    if options.passages and not is_model(method.judge):
        raise InputError(f"--passages needs a model judge, and {system} has {method.judge}")
    if options.prompts and not (method.judge_prompts or method.extractor_prompts):
        raise InputError(f"No template in {options.prompts} is for a model that {system} uses")
