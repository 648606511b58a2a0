"""Run `fact` as a user does, in a process of its own that reaches only loopback."""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

GUARD = Path(__file__).parents[1] / "fact_dagster_tests" / "socket_guard"


@dataclass(frozen=True)
class Timed:
    seconds: float
    peak_megabytes: float
    out: str

    @property
    def scores(self):
        return json.loads(self.out)


def start(*arguments, env=None, **popen):
    command = [Path(sys.executable).with_name("fact"), *map(str, arguments)]
    ours = {"PYTHONPATH": str(GUARD), "FACT_OFFLINE": "1", "FACT_JUDGE": "local"}
    settings = {**os.environ, **ours, **(env or {})}
    return subprocess.Popen(command, env=settings, **popen)


def timed(*arguments, env=None):
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        began = time.perf_counter()
        process = start(*arguments, env=env, stdout=out, stderr=err)
        peaks = {}
        threading.Thread(target=_watch_memory, args=(process.pid, peaks), daemon=True).start()
        status = process.wait()
        seconds = time.perf_counter() - began
        out.seek(0)
        err.seek(0)
        if status not in (0, 3):
            sys.exit(err.read())
        return Timed(seconds, sum(peaks.values()) / 1e6, out.read())


def _watch_memory(pid, peaks):
    """Linux keeps each process's peak. Their sum is the most that a run can have held at once."""
    with suppress(psutil.NoSuchProcess):
        run = psutil.Process(pid)
        while True:
            for process in (run, *run.children(recursive=True)):
                with suppress(OSError):
                    status = Path(f"/proc/{process.pid}/status").read_text()
                    if peak := re.search(r"VmHWM:\s*(\d+)", status):
                        peaks[process.pid] = 1024 * int(peak[1])
            time.sleep(0.2)
