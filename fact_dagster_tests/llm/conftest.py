import pytest

from fact_dagster.judge.model_judge import ModelJudge


@pytest.fixture
def ask():
    """`ask(model)` has a supported statement judged; each `number` makes another prompt."""

    def judge(model, number=0):
        page = f"Bulletin {number}. The Harrow ferry carried 412 passengers in March."
        return ModelJudge(model).judge(["The Harrow ferry carried 412 passengers."], page)[0]

    return judge
