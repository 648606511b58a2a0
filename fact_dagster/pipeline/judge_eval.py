"""Run a judge on labelled lines. A model's replies are saved in the home, as in a run."""

from pathlib import Path

from fact_dagster.environment import environment
from fact_dagster.errors import InputError
from fact_dagster.judge.evaluation import measure, read_labelled
from fact_dagster.llm import Budget
from fact_dagster.method import LOCAL, RECORDED, is_model
from fact_dagster.model import Label
from fact_dagster.net.network import Network
from fact_dagster.options import DEFAULT_CONCURRENCY, Options
from fact_dagster.pipeline.engines import Engines
from fact_dagster.pipeline.intake import read_intake
from fact_dagster.pipeline.observer import Observer
from fact_dagster.pipeline.planning import check_keys, judging_method
from fact_dagster.pipeline.runner import run_all
from fact_dagster.pipeline.saver import Saver
from fact_dagster.store.home import Home


def evaluate_judge(
    home: Home, file: Path, options: Options, strict: bool, observer: Observer
) -> dict[str, object]:
    if options.judge == RECORDED:
        raise InputError(f"A recorded judge cannot judge new lines; choose {LOCAL} or a model")
    env = environment()
    method = judging_method(options, read_intake(options), env)
    lines = read_labelled(file)
    check_keys(options, {"": method}, env)
    in_flight = (options.concurrency or DEFAULT_CONCURRENCY) if is_model(method.judge) else 1
    network = Network(method.offline, method.allow_hosts, in_flight, env)
    on_page: dict[str, dict[str, None]] = {}
    for line in lines:
        on_page.setdefault(line.page, {})[line.statement] = None
    labels: dict[tuple[str, str], Label] = {}
    with Saver(home) as saver, observer.track("Judging pages", len(on_page)) as advance:
        judge = Engines(home, "", network, Budget(options.max_tokens), saver).judge(method)

        def judge_page(page: str) -> None:
            statements = list(on_page[page])
            for statement, label in zip(statements, judge.judge(statements, page), strict=True):
                labels[statement, page] = label

        run_all(judge_page, on_page, in_flight, network.stop, advance)
    if reason := next((label.reason for label in labels.values() if not label.verdict), None):
        observer.say(f"Pending: {reason}")
    found = measure(lines, [labels[line.statement, line.page] for line in lines], strict)
    return {"judge": method.judge_name, "strict": strict, **found}
