"""Open extractors and judges, on the log that serves paid replies and saves new ones."""

from dataclasses import asdict, dataclass, fields

from fact_dagster import llm
from fact_dagster.extract.recorded import RecordedExtractor
from fact_dagster.extract.rules import RulesExtractor
from fact_dagster.judge.local import LocalJudge
from fact_dagster.method import LOCAL, RECORDED, RULES, Method
from fact_dagster.model import Call, Extractor, Judge
from fact_dagster.net.network import Network
from fact_dagster.pipeline.saver import Saver
from fact_dagster.store.home import Home
from fact_dagster.store.record_tables import MODEL_CALLS
from fact_dagster.store.transaction import now


@dataclass(frozen=True)
class Engines:
    home: Home
    run_id: str
    network: Network
    budget: llm.Budget
    saver: Saver

    def extractor(self, method: Method) -> Extractor:
        if method.extractor == RULES:
            return RulesExtractor()
        if method.extractor == RECORDED:
            return RecordedExtractor()
        from fact_dagster.extract.model import ModelExtractor

        model = self._model(method.extractor, ["extract", "deduplicate"])
        return ModelExtractor(model, method.extractor_prompts)

    def judge(self, method: Method) -> Judge:
        if method.judge == LOCAL:
            return LocalJudge(self.network.offload, method.offline)
        from fact_dagster.judge.model import ModelJudge

        model = self._model(method.judge, ["judge"])
        return ModelJudge(model, method.judge_prompts, method.passages)

    def _model(self, name: str, purposes: list[str]) -> llm.Model:
        return llm.open_model(name, self.network, _StoredCalls(self, name, purposes), self.budget)


class _StoredCalls:
    def __init__(self, engines: Engines, model: str, purposes: list[str]) -> None:
        self._run_id, self._saver = engines.run_id, engines.saver
        columns = [field.name for field in fields(Call) if field.name != "prompt"]
        with engines.home.reading() as db:
            rows = db.select(MODEL_CALLS, columns, model=model, purpose=purposes, usable=True)
        self._usable = {row["key"]: Call(prompt="", **row) for row in rows}

    def find(self, key: str) -> Call | None:
        # A miss is followed by a call, which must not start while nothing can be saved.
        self._saver.wait_until_ready()
        return self._usable.get(key)

    def add(self, call: Call) -> None:
        row = asdict(call) | {"called_at": now(), "run_id": self._run_id}
        self._saver.add({MODEL_CALLS: row})
        if call.usable:
            self._usable[call.key] = call
