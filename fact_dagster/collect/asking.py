"""Get a report for each task that has none, several at a time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fact_dagster.collect.attempts import Attempt
from fact_dagster.collect.caps import Caps
from fact_dagster.collect.plan import Plan
from fact_dagster.collect.spending import Gate, spent_in_words
from fact_dagster.collect.systems import Api
from fact_dagster.errors import FactError
from fact_dagster.text.phrases import counted, listed
from fact_dagster.work import Observer, Workload

_SECONDS_BETWEEN_LINES = 3


class Asking:
    """One run of a collection. It needs the journal's lock."""

    def __init__(self, plan: Plan, observer: Observer) -> None:
        self._plan, self._observer = plan, observer
        self.not_asked: dict[str, str] = {}  # the reason, by task
        self.stopped_by: FactError | None = None
        self._note_lost_starts()
        self._gate = Gate(plan.journal, plan.order, plan.caps() or Caps(), plan.network)

    def run(self) -> None:
        plan = self._plan
        jobs, to_ask = plan.jobs(), plan.to_ask()
        self._gate.in_flight.update(job.task_id for job in jobs)
        self._gate.queue = to_ask
        if jobs:
            self._observer.say(f"Picking up {counted(len(jobs), 'job')} from an earlier run.")
        items: list[Attempt | str] = [*jobs, *to_ask]
        workload = Workload(concurrency=plan.order.concurrency, stop=plan.network.stop)
        with self._showing_progress():
            workload.each("Collecting", self._work, items, total=len(items), waits=True)

    def _note_lost_starts(self) -> None:
        lost = [attempt for attempt in self._plan.journal.attempts if attempt.awaits_answer]
        if lost:
            self._observer.say(
                f"Warning: task {listed([a.task_id for a in lost], len(lost))}: the last run ended "
                "before its start had an answer. It may be billed, and the task is asked again."
            )
        for attempt in lost:
            attempt.give_up_waiting("the run ended")
            self._plan.journal.save(attempt)

    def _work(self, item: Attempt | str) -> None:
        if isinstance(item, str):
            self._ask(item)
            return
        was_unknown = item.job_was_unknown
        self._take_further(item)
        is_gone = was_unknown and item.job_was_unknown and item.state == "failed"
        if is_gone and item.task_id in self._plan.tasks:
            self._observer.say(f"Warning: task {item.task_id} is asked again: {item.failure}.")
            self._ask(item.task_id)

    def _ask(self, task_id: str) -> None:
        plan = self._plan
        # The day is looked at last, since a task may wait at the gate until after midnight.
        if reason := self._gate.enter(task_id) or plan.outside_window():
            self._gate.leave(task_id)
            self.not_asked[task_id] = reason
            return
        attempt = plan.journal.latest().get(task_id)
        if not (attempt and attempt.can_go_on):
            task = plan.tasks[task_id]
            attempt = plan.journal.begin(task, plan.system.name, plan.system.settings)
        self._take_further(attempt)

    def _take_further(self, attempt: Attempt) -> None:
        try:
            self._plan.system.work_on(attempt, self._plan.journal.save)
        except FactError as error:
            # Not raised here: that would cut off the other requests, which are paid for.
            self.stopped_by = self.stopped_by or error
            self._gate.closed_for = "the run was stopped"
        finally:
            self._gate.leave(attempt.task_id)

    @contextmanager
    def _showing_progress(self) -> Iterator[None]:
        ended = threading.Event()

        def show_changes() -> None:
            said = None
            while not ended.wait(_SECONDS_BETWEEN_LINES):
                if (line := self._progress()) != said:
                    self._observer.say(said := line)

        (thread := threading.Thread(target=show_changes, daemon=True)).start()
        try:
            yield
        finally:
            ended.set()
            thread.join()

    def _progress(self) -> str:
        plan = self._plan
        line = (
            f"{plan.order.system}: {len(plan.with_report()):,} of {len(plan.tasks):,} done, "
            f"{len(self._gate.in_flight):,} running"
        )
        is_paid = isinstance(plan.system, Api)
        return f"{line}; {spent_in_words(plan.journal.attempts)}" if is_paid else line
