"""Run `fact` as a user does, in a process of its own that reaches only loopback."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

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
    settings = {**os.environ, "PYTHONPATH": str(GUARD), "FACT_OFFLINE": "1", **(env or {})}
    return subprocess.Popen(command, env=settings, **popen)


def timed(*arguments, env=None):
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        began = time.perf_counter()
        process = start(*arguments, env=env, stdout=out, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode not in (0, 3):
            sys.exit(err.read())
        return Timed(seconds, usage.ru_maxrss / 1000, out.read())
