"""Drive the product as a user does, and make small inputs for it."""

import io
import json
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from fact_dagster.cli import main
from fact_dagster.store.home import Home

FACT = [sys.executable, "-m", "fact_dagster"]


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def fact(*arguments, status=0):
    """Run the command line in this process, which spares each test Dagster's import."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        outcome = Outcome(main([str(a) for a in arguments]), out.getvalue(), err.getvalue())
    assert outcome.status == status, outcome.err
    return outcome


def start_fact(*arguments, **popen):
    """The command line in a process of its own."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*FACT, *map(str, arguments)], **(pipes | popen))


def write_lines(path, records):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    path.write_text("".join(lines), encoding="utf-8")
    return path


def query(sql, *parameters, home=None):
    with Home.at(home).reading() as db:
        return db.rows(sql, *parameters)
