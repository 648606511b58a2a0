"""Each try at a task, as one file in the home.

Files, not rows: a reply that was paid for must be saved even while another program holds the
database.
"""

import json
import os
import re
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any, Literal, get_args

from fact_dagster.errors import StoreError
from fact_dagster.files.writing import whole
from fact_dagster.hashing import digest
from fact_dagster.model import Task
from fact_dagster.store.home import Home

State = Literal["open", "done", "failed"]

FOLDER = "collected"


def now() -> datetime:
    """In local time, since a window's days are the user's."""
    return datetime.now()


def today() -> date:
    return now().date()


def timestamp() -> str:
    return now().astimezone().isoformat(timespec="seconds")


@dataclass
class Attempt:
    task_id: str
    number: int  # among the tries at this task, from 1
    prompt: str
    asked: str  # PROVIDER:MODEL, or `command`
    settings: dict[str, Any]  # what else decides the answer; of a command, only its hash
    started_at: str = field(default_factory=timestamp)
    ended_at: str | None = None
    state: State = "open"
    failure: str | None = None  # why it has no report, or none yet
    awaits_answer: bool = False  # a request that may be billed is on its way
    unanswered: int = 0  # such requests, to which no answer came
    job_id: str | None = None
    job_was_unknown: bool = False  # to its vendor, when it was last polled
    answered_by: str | None = None
    usage: dict[str, int] | None = None
    cost: float | None = None  # in US dollars
    replies: list[Any] = field(default_factory=list)  # as they came

    @property
    def day(self) -> date:
        return datetime.fromisoformat(self.started_at).date()

    @property
    def age(self) -> timedelta:
        return now().astimezone() - datetime.fromisoformat(self.started_at)

    @property
    def can_go_on(self) -> bool:
        """It has a job, a paused turn, or a last reply that has not been read yet."""
        return self.state == "open" and bool(self.replies)

    def end(self, failure: str | None) -> None:
        self.state = "failed" if failure else "done"
        self.failure, self.ended_at = failure, timestamp()

    def give_up_waiting(self, cause: str) -> None:
        self.awaits_answer = False
        self.unanswered += 1
        self.failure = f"its start had no answer ({cause}), and may be billed"
        if not self.replies:
            self.end(self.failure)


class Journal:
    """The attempts of one system in one window. Write only while holding `lock_name`."""

    def __init__(self, home: Home, window: str, system: str) -> None:
        self._home = home
        self.lock_name = f"collect-{digest(window, system)[:16]}"
        self.folder = home.path / FOLDER / window / _file_name(system)
        self.attempts: list[Attempt] = []

    def load(self) -> None:
        found = map(_read, (self.folder / "attempts").glob("*.json"))
        self.attempts = sorted(found, key=lambda a: (a.number, len(a.task_id), a.task_id))

    def latest(self) -> dict[str, Attempt]:
        return {attempt.task_id: attempt for attempt in self.attempts}

    def begin(self, task: Task, asked: str, settings: dict[str, Any]) -> Attempt:
        number = max((a.number for a in self.attempts if a.task_id == task.task_id), default=0)
        attempt = Attempt(task.task_id, number + 1, task.prompt or "", asked, settings)
        self.attempts.append(attempt)
        return attempt

    def save(self, attempt: Attempt) -> None:
        name = f"attempts/{_file_name(attempt.task_id)}.{attempt.number}.json"
        self.write(name, json.dumps(vars(attempt)))

    def write(self, name: str, text: str) -> Path:
        file = self.folder / name
        with self._home.plain_errors():
            with whole(file) as part:
                part.write_text(text, encoding="utf-8")
            folder = os.open(file.parent, os.O_RDONLY)
            try:
                os.fsync(folder)  # or a power cut could undo the renaming
            finally:
                os.close(folder)
        return file


def _file_name(name: str) -> str:
    """Readable, and distinct even where the file system ignores case."""
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:40]}-{digest(name)[:12]}"


def _read(file: Path) -> Attempt:
    try:
        attempt = Attempt(**json.loads(file.read_text(encoding="utf-8")))
        if attempt.state not in get_args(State) or not attempt.day:
            raise ValueError(f"no such state: {attempt.state}")
    except (OSError, ValueError, TypeError) as error:
        raise StoreError(
            f"{file} cannot be read ({error}). Restore it, or delete it to ask its task again."
        ) from None
    return attempt
