"""What a run has spent, and what it tells its user of that."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from fact_dagster.methods import Method, Tools, model_of, open_fetcher, open_judge
from fact_dagster.net.network import Network
from fact_dagster.options import NONE
from fact_dagster.running.caps import Caps, amount
from fact_dagster.settings import Env
from fact_dagster.store.home import Home
from fact_dagster.store.transaction import AMONG, among, where_clause
from fact_dagster.text.money import dollars
from fact_dagster.text.phrases import counted, listed

# Each row has the part that was called, what it gave, and how many.
_WITHOUT_A_PRICE = f"""
SELECT model AS name, 'call' AS unit, count(*) AS n FROM model_calls
WHERE run_id = ? AND cost_usd IS NULL GROUP BY ALL
UNION ALL
SELECT fetcher, 'page', count(*) FROM snapshots
WHERE run_id = ? AND fetcher {AMONG} AND status != 'not_fetched' GROUP BY ALL
UNION ALL
SELECT judge, 'verdict', count(*) FROM judge_labels
WHERE judged_in = ? AND judge {AMONG} AND verdict IN ('supported', 'unsupported') GROUP BY ALL
ORDER BY name
"""


@dataclass(frozen=True)
class Spent:
    calls: int
    input_tokens: int
    output_tokens: int
    known_cost: float  # in dollars, without the next
    unpriced_calls: int


def spent_in(home: Home, run_id: str, purposes: Sequence[str] = ()) -> Spent:
    """On models, for these purposes or for all."""
    where, parameters = where_clause(
        {"run_id": run_id, **({"purpose": list(purposes)} if purposes else {})}
    )
    with home.reading() as db:
        [spent] = db.rows(
            "SELECT count(*) AS calls, coalesce(sum(input_tokens), 0) AS input_tokens, "
            "coalesce(sum(output_tokens), 0) AS output_tokens, "
            "coalesce(round(sum(cost_usd), 12), 0) AS known_cost, "
            f"count(*) - count(cost_usd) AS unpriced_calls FROM model_calls WHERE {where}",
            *parameters,
        )
    return Spent(**spent)


def notes_on_caps(caps: Caps, methods: Collection[Method], env: Env) -> Iterator[str]:
    """For a run that is about to start."""
    for flag, cap in caps.items() if _asks_a_model(methods) else ():
        yield (
            f"This home's {flag} is {amount(flag, cap.limit)}, with {amount(flag, cap.spent)} "
            f"spent. It holds for every run until you raise it, or give {flag} {NONE}."
        )
    fetchers, judges = _other_paid_parts(methods, env)
    if caps and (fetchers or judges):
        yield f"{next(iter(caps))} does not count what {listed(fetchers + judges)} may charge."


def notes_on_spending(
    home: Home, run_id: str, caps: Caps, methods: Collection[Method], env: Env
) -> Iterator[str]:
    """Nothing, if the run has made no call that can cost money."""
    fetchers, judges = _other_paid_parts(methods, env)
    if not (_asks_a_model(methods) or fetchers or judges):
        return
    spent = spent_in(home, run_id)
    if spent.calls:
        cost = dollars(spent.known_cost)
        if spent.unpriced_calls:
            cost = f"more than {cost}" if spent.known_cost else "an unknown amount"
        tokens = counted(spent.input_tokens + spent.output_tokens, "token")
        yield f"This run spent {cost} on {counted(spent.calls, 'model call')}, with {tokens}."
        for flag, cap in caps.items():
            yield f"Of this home's {flag}, {amount(flag, cap.left)} is left."
    with home.reading() as db:
        rows = db.rows(_WITHOUT_A_PRICE, run_id, run_id, among(fetchers), run_id, among(judges))
    for row in rows:
        yield f"No price is known for {counted(row['n'], row['unit'])} of {row['name']}."


def _asks_a_model(methods: Iterable[Method]) -> bool:
    return any(model_of(part.name) for m in methods for part in (m.extractor, m.judge))


def _other_paid_parts(methods: Collection[Method], env: Env) -> tuple[list[str], list[str]]:
    """The fetchers, and the judges that are not language models, that may charge."""
    tools = Tools(Network(env=env))
    fetchers = {setup.name: setup for method in methods for setup in method.fetchers}
    judges = {m.judge.label: m.judge for m in methods if not model_of(m.judge.name)}
    return (
        [
            name
            for name, setup in fetchers.items()
            if open_fetcher(setup, tools).missing_price(name)
        ],
        [name for name, setup in judges.items() if open_judge(setup, tools).missing_price(name)],
    )
