"""What the labelling page shows and saves. Nothing that it returns holds a verdict or a system."""

from dataclasses import dataclass

from fact_dagster.audit.answers import Standing, standings
from fact_dagster.audit.blinding import blind_page, highlights
from fact_dagster.audit.queries import add_labels, items_to_label, known_rater, load_labels
from fact_dagster.audit.raters import Part, rater_name
from fact_dagster.audit.tables import AUDIT_ITEMS, HUMAN_LABEL_NAMES
from fact_dagster.errors import InputError
from fact_dagster.store.home import Home
from fact_dagster.store.page_texts import load_texts
from fact_dagster.store.schema import Row
from fact_dagster.store.transaction import Transaction


@dataclass(frozen=True)
class _Queue:
    rater: str
    items: dict[str, Row]  # in the order in which they are shown
    answers: dict[str, Standing]
    done: dict[str, Row]  # the row of `human_labels` that finished each item


@dataclass(frozen=True)
class Labelling:
    home: Home
    part: Part = Part()  # noqa: RUF009
    settling: bool = False
    window: str | None = None
    system: str | None = None

    def count(self) -> int:
        with self.home.reading() as db:
            return len(self._items(db, standings(load_labels(db))))

    def show(self, rater: str, item_id: str | None = None) -> Row:
        """That item, or else the first without an answer."""
        with self.home.reading() as db:
            queue = self._queue(db, rater)
            return self._view(db, queue, item_id or _next_open(queue))

    def answer(self, rater: str, item_id: str, label: str, note: str) -> Row:
        """Save it, and show the next item without an answer."""
        if label not in HUMAN_LABEL_NAMES:
            raise InputError(f"A label is one of: {', '.join(HUMAN_LABEL_NAMES)}")
        with self.home.writing() as db:
            self._add(db, self._queue(db, rater), item_id, label, note.strip())
            queue = self._queue(db, rater)
            return self._view(db, queue, _next_open(queue, item_id))

    def undo(self, rater: str) -> Row:
        """Take back the last answer that the rater gave on the page, and show its item."""
        with self.home.writing() as db:
            queue = self._queue(db, rater)
            last = _last_own(queue)
            if last is None:
                raise InputError("There is nothing to undo")
            self._add(db, queue, last["item_id"], None, "")
            view = self._view(db, self._queue(db, rater), last["item_id"])
        view["item"]["note"] = last["note"]
        return view

    def _items(self, db: Transaction, answers: dict[str, Standing]) -> dict[str, Row]:
        return {
            item["item_id"]: item
            for item in items_to_label(db)
            if self.window in (None, item["window"])
            and self.system in (None, item["system"])
            and self.part.has(item["item_id"])
            and (not self.settling or answers.get(item["item_id"], Standing()).is_disputed)
        }

    def _queue(self, db: Transaction, rater: str) -> _Queue:
        rater = known_rater(db, rater_name(rater))
        answers = standings(load_labels(db))
        items = self._items(db, answers)
        finished = {
            key: answer.settlement if self.settling else answer.first.get(rater)
            for key, answer in answers.items()
            if key in items
        }
        return _Queue(rater, items, answers, {k: dict(row) for k, row in finished.items() if row})

    def _add(
        self, db: Transaction, queue: _Queue, item_id: str, label: str | None, note: str
    ) -> None:
        answer = {"rater": queue.rater, "label": label, "note": note, "settles": self.settling}
        add_labels(db, [_item(queue, item_id) | answer])

    def _view(self, db: Transaction, queue: _Queue, item_id: str | None) -> Row:
        view: Row = {
            "rater": queue.rater,
            "settling": self.settling,
            "item_ids": list(queue.items),
            "done": len(queue.done),
            "can_undo": _last_own(queue) is not None,
            "item": None,
        }
        if item_id is not None:
            [item] = db.select(AUDIT_ITEMS, (), item_id=_item(queue, item_id)["item_id"])
            page = blind_page(load_texts(db, [item["text_id"]])[item["text_id"]])
            own = queue.done.get(item_id, {})
            first = queue.answers[item_id].first if self.settling else {}
            view["item"] = {
                **{name: item[name] for name in ("item_id", "statement", "paragraph", "url")},
                "page": page,
                "highlights": highlights(item["statement"], page),
                "label": own.get("label"),
                "note": own.get("note", ""),
                "first_answers": [
                    {name: row[name] for name in ("rater", "label", "note")}
                    for _, row in sorted(first.items())
                ],
            }
        return view


def _item(queue: _Queue, item_id: str) -> Row:
    if item_id not in queue.items:
        raise InputError("This item is not among those to label. Reload the page.")
    return queue.items[item_id]


def _next_open(queue: _Queue, after: str = "") -> str | None:
    waiting = [item_id for item_id in queue.items if item_id not in queue.done]
    return next((item_id for item_id in waiting if item_id > after), next(iter(waiting), None))


def _last_own(queue: _Queue) -> Row | None:
    own = [r for r in queue.done.values() if r["rater"] == queue.rater and r["file"] is None]
    return max(own, key=lambda row: row["label_id"], default=None)
