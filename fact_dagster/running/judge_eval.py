"""Run a judge on labelled lines. A model's replies are saved in the home, as in a run."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from fact_dagster.choosing import check_keys, spell_out, with_choices, with_default_judge
from fact_dagster.errors import InputError
from fact_dagster.extract.context import claim_of
from fact_dagster.fetch.snapshots import Snapshots
from fact_dagster.judge.batches import Question, judge_batches, new_batches
from fact_dagster.judge.evaluation import measure, read_labelled
from fact_dagster.methods import RECORDED, Method, open_judge
from fact_dagster.model import Label
from fact_dagster.options import Options
from fact_dagster.reference import UNDATED, Window
from fact_dagster.running.caps import open_budget
from fact_dagster.running.intake import Intake, read_intake
from fact_dagster.running.run import Run
from fact_dagster.running.spending import notes_on_caps
from fact_dagster.settings import checked_environment
from fact_dagster.store.home import Home
from fact_dagster.work import Observer


def evaluate_judge(
    home: Home, file: Path, options: Options, strict: bool, observer: Observer
) -> dict[str, object]:
    if options.judge == RECORDED:
        raise InputError("A recorded judge cannot judge new lines; choose another")
    env, intake = checked_environment(), read_intake(options)
    method = Method(fetchers=())
    if options.judge is None:
        method = with_default_judge(method, env)
    method = with_choices(method, spell_out(options, env), env, intake.prompts)
    lines = read_labelled(file, observer.say)
    check_keys(options, [method], env)
    pages, reads_claims = Snapshots(), open_judge(method.judge).reads_claims(extractor=RECORDED)
    questions = [
        (claim_of(line.statement) if reads_claims else line.statement, pages.add_text(line.page))
        for line in lines
    ]
    batches = new_batches((None, question) for question in questions)
    labels: dict[Question, Label] = {}
    with _open_run(home, method, options, intake, observer, env) as run, run.saver:
        judge, texts = open_judge(method.judge, run.tools(method)), pages.read_texts(batches)
        judge_batches(judge, method.judge.label, batches, texts, run.workload, labels.__setitem__)
    if reason := next((label.reason for label in labels.values() if not label.verdict), None):
        observer.say(f"Pending: {reason}")
    found = measure(lines, [labels[question] for question in questions], strict)
    return {"judge": method.judge.label, "strict": strict, **found}


@contextmanager
def _open_run(
    home: Home,
    method: Method,
    options: Options,
    intake: Intake,
    observer: Observer,
    env: dict[str, str],
) -> Iterator[Run]:
    """One that can spend, or changes a cap, takes its turn among the home's runs."""
    touches_caps = open_judge(method.judge).paid or options.max_cost or options.max_tokens
    with home.run_lock(observer.say) if touches_caps else nullcontext():
        budget, run_id = open_budget(home, options, [method], env), str(uuid.uuid4())
        for note in notes_on_caps(budget.caps, [method], env):
            observer.say(note)
        run = Run(
            home, Window(UNDATED), run_id, options, intake, {"": method}, observer, budget, env
        )
        try:
            yield run
        finally:
            run.say_spending()
