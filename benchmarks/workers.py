"""400 reports in one process, and on a local Dask cluster"""

from benchmarks.loads import Library, LibrarySite
from benchmarks.timing import timed


def measure(data, scratch):
    library = Library(data)
    with LibrarySite(library) as site:
        files = [library.system(scratch, f"system-{n}", site.url) for n in range(4)]
        alone, spread = (
            timed(
                *("run", *files, "--allow-host", "127.0.0.1", "--json", *flags),
                *("--home", scratch / f"home{len(flags)}"),
                env={"FACT_HOST_LIMIT": "10"},
            )
            for flags in ((), ("--workers", 2))
        )
    same = [[score | {"run_id": ""} for score in run.scores] for run in (alone, spread)]
    print(
        f"  {alone.seconds:.0f} s alone, {spread.seconds:.0f} s with 2 workers "
        f"({spread.seconds / alone.seconds:.2f} times); scores equal: {same[0] == same[1]}"
    )
