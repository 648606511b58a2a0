"""the paper's method on Claude's 100 reports, against slow stand-in servers"""

import math
import random
import threading

from benchmarks.loads import Library
from benchmarks.timing import timed
from fact_dagster_tests.stand_ins.gemini import GeminiStandIn
from fact_dagster_tests.stand_ins.jina import Jina

# Log-normal: the median in seconds, and sigma.
DELAYS = {"extract": (2, 0.5), "deduplicate": (0.15, 0.5), "fetch": (0.2, 1.0), "judge": (0.3, 0.5)}
# Calls in flight, the target, and the seed. A short run turns on when its slowest call comes.
RUNS = [(10, 1.2, 1), (64, 1.8, 1), (64, 1.8, 2), (64, 1.8, 3)]


class Delays:
    def __init__(self, seed):
        self.drawn = []
        self._streams = {purpose: random.Random(purpose * seed) for purpose in DELAYS}
        self._lock = threading.Lock()

    def __call__(self, purpose):
        median, sigma = DELAYS[purpose]
        with self._lock:
            self.drawn.append(self._streams[purpose].lognormvariate(math.log(median), sigma))
            return self.drawn[-1]


class Reader(Jina):
    def __init__(self, library, delay):
        super().__init__(delay=delay)
        self.library = library

    def answer(self, request):
        url = request.json()["url"]
        self.pages[url] = self.library.page(url)
        return super().answer(request)


def measure(data, scratch):
    reports = data / "benchmark" / "reports" / "claude-3-7-sonnet-latest.jsonl"
    library = Library(data)
    for in_flight, target, seed in RUNS:
        delays = Delays(seed)
        with (
            GeminiStandIn(delay=delays) as gemini,
            Reader(library, lambda request, delays=delays: delays("fetch")) as reader,
        ):
            run = timed(
                *("run", reports, "--preset", "paper", "--concurrency", in_flight, "--json"),
                *("--allow-host", "127.0.0.1", "--home", scratch / f"{in_flight}-{seed}"),
                env=gemini.env | reader.env,
            )
        limit = sum(delays.drawn) / in_flight
        [score] = run.scores
        print(
            f"  {in_flight} in flight, seed {seed}: {len(delays.drawn):,} calls, "
            f"{run.seconds:.1f} s over a limit of {limit:.1f} s = {run.seconds / limit:.2f} "
            f"(target {target}); "
            f"{score['pairs']:,} pairs, {score['pending']} pending; "
            f"at most {max(gemini.most_in_flight, reader.most_in_flight)} at once",
            flush=True,
        )
