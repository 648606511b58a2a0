"""Run a judge on labelled lines. A model's replies are saved in the home, as in a run."""

from pathlib import Path

from fact_dagster.choosing import check_keys, spell_out, with_choices, with_default_judge
from fact_dagster.errors import InputError
from fact_dagster.fetch.snapshots import Snapshots
from fact_dagster.judge.batches import Question, judge_batches, new_batches
from fact_dagster.judge.evaluation import measure, read_labelled
from fact_dagster.methods import RECORDED, Method, open_judge
from fact_dagster.model import Label
from fact_dagster.net.limits import Budget
from fact_dagster.options import Options
from fact_dagster.reference import UNDATED, Window
from fact_dagster.running.intake import read_intake
from fact_dagster.running.run import Run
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
    pages = Snapshots()
    questions = [(line.statement, pages.add_text(line.page)) for line in lines]
    batches = new_batches((None, question) for question in questions)
    labels: dict[Question, Label] = {}
    budget = Budget(options.max_tokens, options.max_cost)
    run = Run(home, Window(UNDATED), "", options, intake, {}, observer, budget, env)
    with run.saver:
        judge, texts = open_judge(method.judge, run.tools(method)), pages.read_texts(batches)
        judge_batches(judge, method.judge.label, batches, texts, run.workload, labels.__setitem__)
    if reason := next((label.reason for label in labels.values() if not label.verdict), None):
        observer.say(f"Pending: {reason}")
    found = measure(lines, [labels[question] for question in questions], strict)
    return {"judge": method.judge.label, "strict": strict, **found}
