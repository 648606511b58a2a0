"""One run on one window: what its steps share."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from fact_dagster.environment import environment
from fact_dagster.llm import Budget
from fact_dagster.method import Method
from fact_dagster.net.network import Network
from fact_dagster.options import DEFAULT_CONCURRENCY, Options
from fact_dagster.pipeline.cluster import Workers, open_workers
from fact_dagster.pipeline.engines import Engines
from fact_dagster.pipeline.intake import Intake
from fact_dagster.pipeline.observer import Observer
from fact_dagster.pipeline.planning import PRESET_NOTE, check_keys, plan_methods
from fact_dagster.pipeline.runner import run_all
from fact_dagster.pipeline.saver import Saver, save_set_aside
from fact_dagster.reference import Window
from fact_dagster.store.home import Home
from fact_dagster.store.methods import save_method
from fact_dagster.store.steps import mark_stale_scores
from fact_dagster.store.windows import find_window

Item = TypeVar("Item")


@dataclass
class Run:
    home: Home
    window: Window
    run_id: str
    options: Options
    intake: Intake
    methods: dict[str, Method]  # of the systems that the run covers
    observer: Observer
    budget: Budget
    env: dict[str, str] = field(repr=False)
    workers: Workers = field(default_factory=Workers)
    stop: threading.Event = field(default_factory=threading.Event)
    has_read_reports: bool = False

    @property
    def concurrency(self) -> int:
        return self.options.concurrency or DEFAULT_CONCURRENCY

    def scope(self, systems: Iterable[str] | None = None) -> dict[str, Any]:
        """What to match in the store: these systems, or all that the run covers."""
        return {
            "window": self.window.name,
            "system": list(self.methods if systems is None else systems),
        }

    def network(self, method: Method) -> Network:
        return Network(
            offline=method.offline,
            allow_hosts=method.allow_hosts,
            concurrency=self.concurrency,
            env=self.env,
            offload=self.workers.offload,
            stop=self.stop,
        )

    def engines(self, method: Method, saver: Saver) -> Engines:
        return Engines(self.home, self.run_id, self.network(method), self.budget, saver)

    def alike(self, systems: Iterable[str], part: Callable[[Method], str]) -> list[list[str]]:
        """Group the systems whose work can share one queue: the same `part`, the same reach."""
        groups: dict[object, list[str]] = {}
        for system in systems:
            method = self.methods[system]
            groups.setdefault((part(method), method.offline, method.allow_hosts), []).append(system)
        return list(groups.values())

    def work_through(
        self,
        label: str,
        work: Callable[[Item], None],
        items: Iterable[Item],
        *,
        total: int,
        in_flight: int,
        saver: Saver,
    ) -> None:
        def once_ready(item: Item) -> None:
            saver.wait_until_ready()
            work(item)

        if total:
            with self.observer.track(label, total) as advance:
                run_all(once_ready, items, min(in_flight, total), self.stop, advance)


@contextmanager
def open_run(
    home: Home,
    window: str,
    run_id: str,
    options: Options,
    intake: Intake,
    observer: Observer,
    budget: Budget,
) -> Iterator[Run]:
    """Waits for its turn, then saves the choices for the systems that are there already."""
    env = environment()
    with home.turn(observer.say):
        save_set_aside(home)
        with home.reading() as db:
            found = find_window(db, window)
            methods = plan_methods(db, found.name, options, intake, env)
        check_keys(options, methods, env)
        with open_workers(options) as workers:
            if not intake.reports:
                with home.writing() as db:
                    for system, method in methods.items():
                        save_method(db, found.name, system, method)
                        mark_stale_scores(db, found.name, system)
            for note in (*intake.notes, *([PRESET_NOTE] if options.preset else [])):
                observer.say(note)
            yield Run(home, found, run_id, options, intake, methods, observer, budget, env, workers)
