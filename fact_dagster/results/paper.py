"""The paper's printed table beside measured scores, and its claims computed from each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from fact_dagster.hashing import digest
from fact_dagster.method import RECORDED, asked_model, is_model
from fact_dagster.reference import PAPER_MODEL, PaperSystem, Window, paper_system, paper_systems
from fact_dagster.results.caveats import windows_apart
from fact_dagster.results.families import model_name, shared_family
from fact_dagster.store.schema import Row
from fact_dagster.store.step_tables import RAW_REPORTS
from fact_dagster.store.transaction import Transaction
from fact_dagster.store.windows import all_windows
from fact_dagster.text.phrases import counted, listed, prompt_key

SOURCE = "Table 1 of DeepResearch Bench (arXiv 2506.11763v1)"
AGENTS = "agents"
_FETCHER = "jina"
_TASK_IDS = {str(number) for number in range(1, 101)}
# Of the benchmark's prompts, as `prompt_key` gives them, by task id.
_PROMPTS_DIGEST = "e3c5ada1b6a35be7043bd9be1e9faf83"
_NUMBERS = "none one two three four five six seven eight nine ten eleven twelve"


@dataclass(frozen=True)
class BesidePaper:
    """Rates are fractions. A printed one is named `printed_...`, and never stands in a score."""

    # The printed table: `name`, `family`, `group`, `printed_valid_rate`, `printed_e_cit`, the
    # dates, `caveats`, and `measured`: the scores of the systems that bear this name.
    table: list[Row]
    # Measured scores of systems that the paper does not have.
    others: list[Row]
    # From the printed table first, then one for each model judge that has scored all the agents:
    # `source`, `judge`, `lowest_agent`, `highest_agent`, `search_llms`, `above_lowest_agent`,
    # `above_highest_agent` (the last three null until all are scored), `statements`, `caveats`.
    claims: list[Row]


def beside_paper(db: Transaction, scores: Sequence[Row]) -> BesidePaper:
    """Each measured score gains `differences`: sentences on how it differs from the paper's."""
    measured: dict[PaperSystem | None, list[Row]] = {}
    for score in scores:
        printed = paper_system(score["system"])
        differences = [*_other_reports(db, score, printed), *method_differences(score)]
        measured.setdefault(printed, []).append(score | {"differences": differences})
    table = [_printed_row(row, measured.get(row, [])) for row in paper_systems()]
    windows = {window.name: window for window in all_windows(db)}
    judges = dict.fromkeys(score["judge"] for score in scores if is_model(score["judge"]))
    claims = [_printed_claims(windows), *(_measured_claims(measured, j, windows) for j in judges)]
    return BesidePaper(table, measured.get(None, []), [claim for claim in claims if claim])


def method_differences(score: Row) -> list[str]:
    def is_the_papers(engine: str) -> bool:
        return engine == asked_model(engine) and model_name(engine) == model_name(PAPER_MODEL)

    same = {
        "extractor": is_the_papers(score["extractor"]),
        "fetcher": score["fetcher"] == _FETCHER,
        "judge": is_the_papers(score["judge"]),
    }
    recorded = [part for part in same if score[part] == RECORDED]
    other = [f"{part} {score[part]}" for part in same if not same[part] and part not in recorded]
    said = []
    if other:
        said.append(
            f"Not the paper's method ({model_name(PAPER_MODEL)} and {_FETCHER}): {listed(other)}."
        )
    if recorded:
        said.append(f"Recorded, so not known to be the paper's: {listed(recorded)}.")
    return said


def _other_reports(db: Transaction, score: Row, printed: PaperSystem | None) -> Iterator[str]:
    if printed and score["window"] != printed.window:
        yield f"Only the name is the paper's: these reports are from the window {score['window']}."
    scope = {"window": score["window"], "system": score["system"]}
    tasks = db.select(RAW_REPORTS, ["task_id", "prompt"], **scope)
    prompts = {task["task_id"]: prompt_key(task["prompt"] or "") for task in tasks}
    if prompts.keys() != _TASK_IDS:
        yield f"Measured on {counted(len(tasks), 'task')}, not on the paper's own 100."
    elif not all(prompts.values()):
        yield "Without their prompts, its tasks are not known to be the paper's."
    elif digest(prompts) != _PROMPTS_DIGEST:
        yield "Its tasks have the paper's ids, but not all have the paper's prompts."


def _printed_row(row: PaperSystem, measured: list[Row]) -> Row:
    family = shared_family(row.name, PAPER_MODEL)
    return {
        "source": "printed",
        "name": row.name,
        "family": row.family,
        "group": row.group,
        "window": row.window,
        "collected_from": row.collected_from,
        "collected_to": row.collected_to,
        "printed_valid_rate": row.valid_rate,
        "printed_e_cit": row.e_cit,
        "caveats": [f"The paper's judge is of this system's family ({family})."] if family else [],
        "measured": measured,
    }


def _printed_claims(windows: Mapping[str, Window]) -> Row:
    rates = {row: row.valid_rate for row in paper_systems()}
    caveats = _groups_apart({row: windows[row.window] for row in rates})
    if kin := [row.name for row in rates if shared_family(row.name, PAPER_MODEL)]:
        caveats.append(f"The paper's judge is of the family of {listed(kin)}.")
    return {"source": "printed", "judge": PAPER_MODEL, **_claims(rates), "caveats": caveats}


def _measured_claims(
    measured: Mapping[PaperSystem | None, list[Row]], judge: str, windows: Mapping[str, Window]
) -> Row | None:
    chosen = {}
    for row in paper_systems():
        fit = [
            score
            for score in measured.get(row, [])
            if score["judge"] == judge
            and score["valid_rate"] is not None
            and not (score["stale"] or score["incomplete"])
        ]
        if fit:
            chosen[row] = min(fit, key=lambda s: (s["window"] != row.window, len(s["differences"])))
    agents = [row for row in paper_systems() if row.group == AGENTS]
    if not all(row in chosen for row in agents):
        return None
    lacking = [row.name for row in paper_systems() if row not in chosen]
    used = {row: chosen[row] for row in agents} if lacking else chosen
    systems_of: dict[str, list[str]] = {}
    for score in used.values():
        for sentence in (*score["differences"], *score["caveats"]):
            systems_of.setdefault(sentence, []).append(score["system"])
    caveats = _groups_apart({row: windows[score["window"]] for row, score in used.items()})
    caveats += [
        sentence if len(systems) == len(used) else f"{listed(systems, 4)}: {sentence}"
        for sentence, systems in systems_of.items()
    ]
    versions = sorted({version for score in used.values() for version in score["judge_versions"]})
    if len(versions) > 1:
        caveats.append(f"Several versions of the judge answered: {listed(versions)}.")
    if lacking:
        caveats.append(
            f"The search LLMs are not counted: no complete score for {listed(lacking, 3)}."
        )
    claims = _claims({row: score["valid_rate"] for row, score in used.items()})
    return {"source": "measured", "judge": judge, **claims, "caveats": caveats}


def _groups_apart(window_of: Mapping[PaperSystem, Window]) -> list[str]:
    windows = list(dict.fromkeys(window_of.values()))
    pairs = ((one, other) for n, one in enumerate(windows) for other in windows[n + 1 :])
    return list(dict.fromkeys(said for pair in pairs for said in windows_apart(*pair)))


def _claims(rates: Mapping[PaperSystem, float]) -> Row:
    agents = [rate for row, rate in rates.items() if row.group == AGENTS]
    search = [rate for row, rate in rates.items() if row.group != AGENTS]
    lowest, highest = min(agents), max(agents)
    above_lowest, above_highest = (sum(rate > bar for rate in search) for bar in (lowest, highest))
    statements = [f"The agents score {100 * lowest:.2f} to {100 * highest:.2f}."]
    if search:
        statements += [
            f"Search LLMs above the lowest agent: {_in_words(above_lowest, len(search))}.",
            f"Search LLMs above the highest agent: {_in_words(above_highest, len(search))}.",
        ]
    return {
        "lowest_agent": lowest,
        "highest_agent": highest,
        "search_llms": len(search) or None,
        "above_lowest_agent": above_lowest if search else None,
        "above_highest_agent": above_highest if search else None,
        "statements": statements,
    }


def _in_words(some: int, among: int) -> str:
    words = _NUMBERS.split()
    return f"{words[some]} of {words[among]} ({some} of {among})"
