"""from 100 reports to the paper's 1,600, fetched from loopback and judged by `local`"""

from benchmarks.loads import Library, LibrarySite
from benchmarks.opening import seconds_to_open
from benchmarks.timing import timed


def measure(data, scratch):
    library = Library(data)
    with LibrarySite(library) as site:
        files = [library.system(scratch, f"system-{n}", site.url) for n in range(17)]

        def run(home, *files):
            flags = ("--allow-host", "127.0.0.1", "--json", "--home", scratch / home)
            site.requests.clear()
            return timed("run", *files, *flags, env={"FACT_HOST_LIMIT": "10"})

        runs = {}
        for systems in (1, 4, 16):
            runs[systems] = done = run(f"home{systems}", *files[:systems])
            print(
                f"  {systems * 100:,} reports, {sum(s['pairs'] for s in done.scores):,} pairs, "
                f"{len(site.requests):,} pages: {done.seconds:.0f} s, "
                f"{done.seconds / runs[1].seconds:.1f} times the first for {systems} times the "
                f"work; peak {done.peak_megabytes:,.0f} MB (target 1,500)",
                flush=True,
            )
        added = run("home16", files[16])
        print(f"  one more system: {added.seconds / runs[1].seconds:.2f} times its cost alone")
        print(f"  an unchanged re-run: {run('home16').seconds:.0f} s, {len(site.requests)} fetches")
    home = ("--home", scratch / "home16")
    print(f"  fact scores: {timed('scores', *home).seconds:.1f} s")
    report = timed("report", "--out", scratch / "report.html", *home)
    print(
        f"  fact report: {report.seconds:.0f} s, peak {report.peak_megabytes:,.0f} MB, "
        f"a file of {(scratch / 'report.html').stat().st_size / 1e6:.0f} MB"
    )
    opening = seconds_to_open(scratch / "report.html")
    print(
        f"  in Chromium: {opening.leaderboard:.1f} s to the leaderboard, "
        f"{opening.report:.1f} s more to one report"
    )
