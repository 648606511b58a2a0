"""how long short commands take, start-up included (the median of several)"""

import json
import time
from statistics import median

import fact_dagster
from benchmarks.timing import timed
from fact_dagster_tests.harness import write_lines
from fact_dagster_tests.small_world import BREAD, CANAL, DAM, OTTERS


def measure(data, scratch):
    demos = [timed("demo", "--home", scratch / f"demo{n}").seconds for n in range(3)]
    print(f"  fact demo: {median(demos):.1f} s (target 10)")
    for name, arguments in {
        "--help": [],
        "scores": ["--home", scratch / "demo0"],
        "extract": [data / "styles" / "openai-text-fragments.md"],
    }.items():
        seconds = median(timed(name, *arguments).seconds for _ in range(5))
        print(f"  fact {name}: {seconds:.2f} s (target 1)")
    stage = data / "runs" / "dls" / "validated.jsonl"
    with stage.open(encoding="utf-8") as file:
        [task] = [record for record in map(json.loads, file) if record["id"] == 64]
    (report := scratch / "64.md").write_text(task["article"], encoding="utf-8")
    pages = write_lines(scratch / "pages.jsonl", [task])
    for form, arguments in (("Markdown", [report, "--pages", pages]), ("a stage file", [pages])):
        runs = [timed("check", *arguments, "--judge", "local", "--json") for _ in range(5)]
        seconds, pairs = median(run.seconds for run in runs), runs[0].scores["pairs"]
        print(f"  fact check, task 64 as {form}, {pairs} pairs: {seconds:.2f} s (target 2)")
    print(f"  check() on three sentences, warm: {1000 * median(warm_checks()):.1f} ms (target 10)")


def warm_checks():
    """Each answer and page is new, so that no cache serves it."""
    for year in range(1800, 2000):
        claims = [DAM.replace("1962", str(year)), f"In {year}, {CANAL}", f"By {year}, {OTTERS}"]
        answer = " ".join(f"{claim[:-1]} [{n}]." for n, claim in enumerate(claims, 1))
        sources = [f"{BREAD} {claim} {BREAD}" for claim in claims]
        began = time.perf_counter()
        result = fact_dagster.check(answer, sources=sources, judge="local")
        yield time.perf_counter() - began
        assert result.supported == 3
