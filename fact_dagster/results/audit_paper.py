"""The paper's two tests, put to the audits that bear on them, and answered in words."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict

from fact_dagster.audit import paper_tests
from fact_dagster.audit.estimates import Rate, judge_agreement
from fact_dagster.audit.paper_tests import Finding
from fact_dagster.method import RECORDED, is_model
from fact_dagster.reference import PAPER_MODEL, PaperSystem, paper_system, paper_systems
from fact_dagster.results.audit_records import Audit
from fact_dagster.results.families import model_name
from fact_dagster.results.paper import AGENTS
from fact_dagster.store.schema import Row
from fact_dagster.text.phrases import counted, listed, percent

_PAPERS_JUDGE = model_name(PAPER_MODEL)
_PAPERS_TASKS = 100
# The system, tasks and `valid_rate` of the only verdicts that the release has.
_RELEASED = ("claude-3-7-sonnet-latest", _PAPERS_TASKS, 0.8732)


def printed_rate(printed: PaperSystem | None) -> float | None:
    return printed.valid_rate if printed else None


def agents_test(audits: Sequence[Audit], margin: float) -> Row:
    """People's rate does not depend on the judge, so an audit under any judge bears on this."""
    agents = [agent for agent in paper_systems() if agent.group == AGENTS]
    chosen = {agent: audit for agent in agents if (audit := _audit_of(agent, audits))}
    lowest, highest = (end(agent.c_acc for agent in agents) for end in (min, max))
    test: Row = {
        "test": "agents",
        "claim": f"People do not find the agents well below the printed {lowest} to {highest}.",
        "rule": f"'Well below' is more than {_points(margin)} under an agent's own printed rate. "
        "The claim holds if each agent's 95% interval lies above that bar, and does not hold if "
        "one lies below it.",
        "margin": margin,
        "agents": [],
    }
    if not chosen:
        return test | _no_answer("none of the paper's agents has been audited in its window")
    findings = {agent: _agent_finding(agent, audit, margin) for agent, audit in chosen.items()}
    lacking = [agent.name for agent in agents if agent not in chosen]
    answers = [finding.answer for finding in findings.values()]
    answer = paper_tests.all_hold([*answers, "too few labels"] if lacking else answers)
    more = sum(finding.more_labels or 0 for finding in findings.values())
    summary = "; ".join(
        f"{agent.name}: {_said(finding, chosen[agent].measured['system'])}"
        for agent, finding in findings.items()
    )
    notes = list(_differences(list(chosen.values())))
    if lacking:
        summary += f"; not audited: {listed(lacking)}"
    return test | {
        "answer": answer,
        "more_labels": (more or None) if answer == "too few labels" else None,
        "summary": f"{answer.capitalize()}. {summary}.",
        "notes": notes,
        "agents": [
            {
                "name": agent.name,
                **{name: chosen[agent].measured[name] for name in ("window", "system", "judge")},
                "printed_valid_rate": printed_rate(agent),
                **asdict(finding),
            }
            for agent, finding in findings.items()
        ],
    }


def agreement_test(audits: Sequence[Audit], margin: float) -> Row:
    printed = (paper_tests.PRINTED_SUPPORT_AGREEMENT, paper_tests.PRINTED_NOT_SUPPORT_AGREEMENT)
    bars = " and ".join(percent(figure - margin) for figure in printed)
    test: Row = {
        "test": "agreement",
        "claim": f"The paper's judge agrees with {printed[0]:.0%} of people's 'support' and "
        f"{printed[1]:.0%} of their 'not support'.",
        "rule": f"With {_points(margin)} allowed, the claim holds if the 95% intervals lie above "
        f"{bars}, and does not hold if one lies below its bar.",
        "margin": margin,
        "size": None,
    }
    # One system under two routes to the model would have its labels counted twice.
    by_system = {
        (audit.measured["window"], audit.measured["system"]): audit
        for audit in sorted(audits, key=lambda audit: len(audit.answers))
        if _is_released(audit.measured) or _is_papers_model(audit.measured)
    }
    if not by_system:
        others = listed(sorted({_judge_as_it_was(audit.measured) for audit in audits}))
        why = f"these figures concern the paper's judge, {_PAPERS_JUDGE}"
        return test | _no_answer(f"{why}, and not {others}" if others else why)
    own = [audit for audit in audits if any(audit is other for other in by_system.values())]
    used = [audit for audit in own if audit.can_rate_the_judge]
    notes = []
    if used:
        finding = paper_tests.agreement_finding([audit.strata for audit in used], margin)
        rates = judge_agreement([stratum for audit in used for stratum in audit.strata])
        systems = listed([audit.measured["system"] for audit in used])
        notes.append(f"Measured on {systems}: {' and '.join(map(_with_interval, rates))}.")
        if left_out := [a.measured["system"] for a in own if not a.can_rate_the_judge]:
            notes.append(f"Left out until more is labelled: {listed(left_out)}.")
    else:
        finding = Finding("too few labels", sum(map(_unlabelled, own)) or None)
    if any(_is_released(audit.measured) for audit in used or own):
        notes.append(f"The verdicts on {_RELEASED[0]} are the release's, known by their score.")
    if any(_is_papers_model(audit.measured) for audit in used or own):
        notes.append("The paper's model was asked with this project's prompts.")
    notes += _differences(used or own)
    return test | asdict(finding) | {"summary": f"{_said(finding).capitalize()}.", "notes": notes}


def _audit_of(agent: PaperSystem, audits: Sequence[Audit]) -> Audit | None:
    fit = [
        audit
        for audit in audits
        if paper_system(audit.measured["system"]) == agent
        and audit.measured["window"] == agent.window
    ]
    return max(fit, key=lambda audit: (not audit.is_lopsided, len(audit.answers)), default=None)


def _agent_finding(agent: PaperSystem, audit: Audit, margin: float) -> Finding:
    if audit.is_lopsided:
        return Finding("too few labels", _unlabelled(audit))
    return paper_tests.rate_finding(audit.strata, agent.valid_rate, margin)


def _unlabelled(audit: Audit) -> int:
    return len(audit.items) - len(audit.answers)


def _is_released(measured: Row) -> bool:
    """A file does not say who judged it, and a later run of the scripts can bear the same name."""
    found = (measured["system"], measured["tasks"], round(measured["judge_valid_rate"] or 0, 4))
    return measured["judge"] == RECORDED and found == _RELEASED


def _is_papers_model(measured: Row) -> bool:
    """Passages or the user's prompts, which a plus marks, make another judge of the model."""
    judge = measured["judge"]
    if not is_model(judge) or "+" in judge:
        return False
    from fact_dagster.llm import is_same_model  # loads the HTTP client

    # A provider may answer for a retired model with another one.
    names = (model_name(judge), *measured["judge_versions"])
    return all(is_same_model(_PAPERS_JUDGE, name) for name in names)


def _judge_as_it_was(measured: Row) -> str:
    judge, versions = measured["judge"], measured["judge_versions"]
    is_as_named = not is_model(judge) or set(versions) <= {model_name(judge)}
    return str(judge) if is_as_named else f"{judge} as answered by {listed(versions)}"


def _with_interval(rate: Rate | None) -> str:
    if rate is None:
        return percent(None)
    return f"{percent(rate.value)} ({100 * rate.low:.1f}-{100 * rate.high:.1f})"


def _differences(audits: Sequence[Audit]) -> Iterator[str]:
    remarks: dict[str, Callable[[Audit], bool]] = {
        "The pairs are this project's extraction, not the release's": (
            lambda audit: audit.measured["extractor"] != RECORDED
        ),
        "The pages were not recorded with the reports, and may have changed since": (
            lambda audit: audit.measured["fetcher"] != RECORDED
        ),
        f"Not the paper's {_PAPERS_TASKS} tasks": (
            lambda audit: audit.measured["tasks"] != _PAPERS_TASKS
        ),
        "Not a system of the paper": lambda audit: not paper_system(audit.measured["system"]),
        "The population may have changed since the sample": lambda audit: audit.state != "current",
    }
    for remark, applies in remarks.items():
        if systems := [audit.measured["system"] for audit in audits if applies(audit)]:
            yield f"{remark}: {listed(systems)}."


def _no_answer(why: str) -> Row:
    return {"answer": None, "more_labels": None, "summary": f"No answer: {why}.", "notes": []}


def _said(finding: Finding, system: str | None = None) -> str:
    if finding.more_labels == 0:
        return "too few labels, and no pair is left to label"
    if finding.more_labels is None:
        return finding.answer
    flags = f"--system {system} --size {finding.size}" if system else f"--size {finding.size}"
    size = f" ({flags})" if finding.size else ""
    return f"too few labels, about {counted(finding.more_labels, 'label')} more{size}"


def _points(margin: float) -> str:
    return f"{100 * margin:g} points"
