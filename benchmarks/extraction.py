"""the rules on the benchmark's 300 reports, and on hostile text"""

from benchmarks.timing import timed

HOSTILE = {"open brackets": "[", "cited list items": "- a [1]\n"}


def measure(data, scratch):
    run = timed("extract", data / "benchmark" / "reports", "--json")
    print(f"  300 reports, {len(run.scores):,} citations: {run.seconds:.1f} s (target 10)")
    for name, piece in HOSTILE.items():
        seconds = []
        for size in (250_000, 1_000_000):
            (scratch / "hostile.md").write_text(piece * (size // len(piece)))
            seconds.append(timed("extract", scratch / "hostile.md", "--json").seconds)
        quarter, whole = seconds
        print(f"  a megabyte of {name}: {whole:.1f} s, {whole / quarter:.1f} times a quarter")
