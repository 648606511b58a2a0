"""how long short commands take, start-up included (the median of several)"""

from statistics import median

from benchmarks.timing import timed


def measure(data, scratch):
    demos = [timed("demo", "--home", scratch / f"demo{n}").seconds for n in range(3)]
    print(f"  fact demo: {median(demos):.1f} s (target 15)")
    for name, arguments in {
        "--help": [],
        "scores": ["--home", scratch / "demo0"],
        "extract": [data / "styles" / "openai-text-fragments.md"],
    }.items():
        seconds = median(timed(name, *arguments).seconds for _ in range(5))
        print(f"  fact {name}: {seconds:.2f} s (target 1)")
