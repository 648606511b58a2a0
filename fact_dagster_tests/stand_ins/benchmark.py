"""The three hosts of the benchmark's public files on loopback, with made-up contents."""

import json

from fact_dagster_tests.stand_ins.server import Reply
from fact_dagster_tests.stand_ins.web import Web, redirect

COMMIT = "214741e474a5347ea7f869ab79d27e7c8734ede7"
CLAUDE = "claude-3-7-sonnet-latest"
AGENTS = [
    "gemini-2.5-pro-deepresearch",
    "openai-deepresearch",
    "grok-deeper-search",
    "perplexity-Research",
]
TASKS = f"/repository/{COMMIT}/data/prompt_data/query.jsonl"
VERDICTS = f"/repository/{COMMIT}/results/fact/{CLAUDE}/validated.jsonl"
CLAUDE_REPORTS = f"/repository/{COMMIT}/data/test_data/raw_data/{CLAUDE}.jsonl"
LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 4194304\n"

STATEMENT = "The made-up bridge at Elmford is 412 metres long."
SOURCE = "https://bridges.example/elmford"


def _lines(ids, **fields):
    rows = ({"id": number, "prompt": f"Made-up task {number}", **fields} for number in ids)
    return "".join(json.dumps(row) + "\n" for row in rows)


def tasks(ids=range(1, 101)):
    return _lines(ids, topic="Bridges", language="en")


def reports(ids=range(1, 101), **more):
    return _lines(ids, article=f"{STATEMENT} [1]\n\n[1] {SOURCE}", **more)


def verdicts(ids=range(1, 101)):
    checked = {
        "facts": [STATEMENT],
        "url_content": STATEMENT,
        "validate_res": [{"idx": 0, "result": "supported"}],
        "validate_error": None,
    }
    cited = [{"fact": STATEMENT, "ref_idx": "1", "url": SOURCE}]
    return reports(ids, citations=cited, citations_deduped={SOURCE: checked})


class BenchmarkFiles(Web):
    """Change `pages` to take a file away or to damage it. An agent's file is at `/files/NAME`."""

    def __init__(self, delay=None):
        super().__init__({TASKS: tasks(), VERDICTS: verdicts(), CLAUDE_REPORTS: reports()}, delay)
        for name in AGENTS:
            self.pages[f"/dataset/generated_reports/{name}.jsonl"] = redirect(f"/files/{name}")
            self.pages[f"/files/{name}"] = Reply(reports())
        self.env = {
            "FACT_RELEASE_BASE_URL": f"{self.url}/repository",
            "FACT_DATASET_BASE_URL": f"{self.url}/dataset",
            "FACT_LEADERBOARD_BASE_URL": f"{self.url}/leaderboard",
        }
