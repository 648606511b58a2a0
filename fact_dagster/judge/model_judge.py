"""The paper's judge: a language model reads the page and the statements that cite it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, cast

from fact_dagster.hashing import digest
from fact_dagster.judge.model_quotes import QuoteFinder
from fact_dagster.llm.client import Answer, AsksAModel, Question
from fact_dagster.llm.replies import Json, Unusable, id_field, list_schema, read_list, text_field
from fact_dagster.llm.templates import Template, fence
from fact_dagster.llm.tokens import halve
from fact_dagster.methods import Judge
from fact_dagster.model import Estimate, Label, Span
from fact_dagster.text.language import detect_language
from fact_dagster.text.passages import merged_passages

_WORDS = ("unsupported", "partial", "supported")  # from worst to best
# The quote comes first, so that the verdict is written with the evidence in view.
_FIELDS: Json = {
    "id": {"type": "integer"},
    "quote": {"type": "string"},
    "verdict": {"type": "string", "enum": list(_WORDS[::-1])},
}
_MOST_COUNTED = 20  # servers refuse a schema that spells out a much longer list
_TOKENS_A_VERDICT = 90
_OVERLAP = 600  # characters, so that evidence across a cut is whole in one part
_SHORTEST_PART = 500


class _Finding(NamedTuple):
    word: str
    quote: str


_Findings = dict[int, _Finding]  # by the statement's index


class ModelJudge(AsksAModel, Judge):
    caveat = "The judge's prompts are not the benchmark's, so this only approximates its score."

    @cached_property
    def _template(self) -> Template:
        return Template("judge", self._prompts)

    @property
    def identity(self) -> str:
        return digest(self._model.identity, self._template.texts, _FIELDS, self._passages)

    def judge(self, statements: Sequence[str], page: str) -> list[Label]:
        if not statements:
            return []
        answers = list(self._model.answers(self._job(statements, page)))
        quotes = QuoteFinder(page)
        return [_label(index, answers, quotes) for index in range(len(statements))]

    def estimate(self, statements: Sequence[str], page: str) -> Estimate:
        return self._model.estimate(self._job(statements, page)) if statements else Estimate()

    def _job(self, statements: Sequence[str], page: str) -> "_Judging":
        text = merged_passages(statements, page) if self._passages else page
        return _Judging(
            self._template,
            detect_language(" ".join(statements)),
            tuple(enumerate(statements)),
            text,
            Span(0, len(text)),
            "page" if text == page else "passages from the page",
        )


@dataclass(frozen=True)
class _Judging:
    template: Template
    language: str
    statements: tuple[tuple[int, str], ...]
    text: str
    part: Span
    what: str

    def question(self) -> Question:
        lines = (
            json.dumps({"id": number, "statement": statement}, ensure_ascii=False)
            for number, (_, statement) in enumerate(self.statements, 1)
        )
        statements = fence("statements", "\n".join(lines))
        start, end = self.part
        prompt, logged = (
            self.template.fill(
                self.language, page=fence("page", self.text[start:end], note), statements=statements
            )
            for note in (None, f"[{self.what}, characters {start:,} to {end:,}]")
        )
        count = len(self.statements)
        schema = list_schema("verdicts", count if count <= _MOST_COUNTED else None, **_FIELDS)
        return Question("judge", prompt, logged, schema, _TOKENS_A_VERDICT * count)

    def read(self, reply: str) -> _Findings:
        count = len(self.statements)
        entries = read_list(reply, "verdicts")
        if len(entries) != count:
            raise Unusable(f"has {len(entries)} verdicts instead of {count}")
        findings = {}
        for entry in entries:
            index, _ = self.statements[id_field(entry, "id", count)]
            word = text_field(entry, "verdict").lower()
            if word not in _WORDS:
                raise Unusable("has a verdict other than supported, partial or unsupported")
            findings[index] = _Finding(word, text_field(entry, "quote"))
        if len(findings) != count:
            raise Unusable("has two verdicts for one statement")
        return findings

    def halves(self) -> Sequence["_Judging"]:
        """Splits whichever takes more room: the page, or the statements and their verdicts."""
        length = self.part.end - self.part.start
        load = sum(len(statement) + 4 * _TOKENS_A_VERDICT for _, statement in self.statements)
        middle = len(self.statements) // 2
        if middle and load > length:
            groups = self.statements[:middle], self.statements[middle:]
            return [replace(self, statements=group) for group in groups]
        if length < 2 * _SHORTEST_PART:
            return []
        return [replace(self, part=half) for half in halve(self.text, self.part, _OVERLAP)]


def _label(index: int, answers: Sequence[Answer[_Findings]], quotes: QuoteFinder) -> Label:
    """The best verdict over the parts of the page."""
    concerned = [each for each in answers if index in dict(cast(_Judging, each.job).statements)]
    found = [(each.value[index], each) for each in concerned if each.value]
    failed = [each for each in concerned if each.failure]
    call_ids = tuple(dict.fromkeys(call for each in concerned for call in each.call_ids))
    # A part that went unread could better any verdict but the best.
    if failed and not any(finding.word == "supported" for finding, _ in found):
        return Label(None, reason=failed[0].failure, call_ids=call_ids)
    best, answer = max(
        found, key=lambda each: (_WORDS.index(each[0].word), each[0].quote in quotes)
    )
    supported = best.word != "unsupported"
    return Label(
        "supported" if supported else "unsupported",
        partial=best.word == "partial",
        evidence=best.quote or None,
        evidence_found=best.quote in quotes if supported or best.quote else None,
        model=answer.version,
        call_ids=call_ids,
    )
