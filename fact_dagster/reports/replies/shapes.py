"""Find the answer in a reply by its shape, since vendors copy one another's."""

import itertools
import json
from collections.abc import Iterator, Mapping
from typing import Any

from fact_dagster.model import Annotation, Span
from fact_dagster.reports.fields import TEXT
from fact_dagster.reports.replies.answer import Answer, Draft
from fact_dagster.reports.replies.offsets import Offsets, Unit
from fact_dagster.text.safe import one_line, storable

REPLY_FIELDS = ("choices", "candidates", "outputs", "steps", "message", "messages", "body")

_HOLDERS = tuple(
    name.replace("_", "") for name in (*TEXT, *REPLY_FIELDS) if name not in ("text", "result")
)
_SOURCE_LISTS = ("citations", "searchresults", "sources", "references")
_ANSWER_BLOCKS = (None, "text", "output_text", "message", "model_output", "ai")
_UNFINISHED = ("failed", "cancelled", "queued", "in_progress")

Fields = Mapping[str, Any]


class NoAnswer(Exception):
    """The record has no text to read. The message, if there is one, says why."""


def is_reply(fields: Fields) -> bool:
    """Whether the record itself is what a vendor sent."""
    lists = ("choices", "candidates", "output", "outputs", "steps", "content")
    return any(isinstance(fields.get(name), list) for name in lists)


def answer_in(fields: Fields) -> Answer:
    draft = Draft()
    try:
        _read(fields, draft, "code points")
    except RecursionError:
        raise NoAnswer("the reply is nested too deeply") from None
    return draft.finish()


def _read(value: object, draft: Draft, unit: Unit) -> None:
    fields = _object(value)
    name = _holder(fields)
    held = _unquoted(fields.get(name))
    if is_reply(fields) or held is None:
        _check_finished(fields)
    if name == "candidates" and isinstance(held, list):
        _read_candidate(_object(held[0] if held else None), draft)
    elif name == "choices" and _objects(held):
        _read(_objects(held)[0], draft, unit)
    elif name == "messages" and (said := [m for m in _objects(held) if _is_answer(m)]):
        _read(said[-1], draft, unit)
    elif isinstance(held, str):
        draft.add(held, _claims(held, fields, unit))
    elif isinstance(held, list) and name != "messages":
        # Gemini's Interactions API has the shape of OpenAI's Responses, but counts bytes.
        _read_blocks(held, draft, "utf-8" if name in ("outputs", "steps") else unit)
    elif isinstance(held, dict):
        _read(held, draft, unit)
    elif not (fields.get("refusal") or "promptfeedback" in fields):
        raise NoAnswer
    draft.sources.update(_numbered_sources(fields))


def _holder(fields: Fields) -> str:
    """The field with the answer. `text` and `result` come last: replies use them for settings."""
    if "article" in fields:
        return "article"
    names = (*_HOLDERS, "text", "result")
    if is_reply(fields):
        names = ("choices", "candidates", *names)
    return next((name for name in names if fields.get(name) is not None), "")


def _check_finished(fields: Fields) -> None:
    if error := fields.get("error"):
        message = _object(error).get("message") or error
        raise NoAnswer(f"this is an error, not an answer: {one_line(str(message), 200)}")
    if fields.get("status") in _UNFINISHED:
        raise NoAnswer(f"the reply's status is {fields['status']!r}, so it holds no answer")


def _read_blocks(blocks: list[Any], draft: Draft, unit: Unit) -> None:
    fetched: dict[str, str] = {}
    interrupted = False
    for written in blocks:
        block = {"text": written} if isinstance(written, str) else _object(written)
        if isinstance(written, str) or _is_answer(block):
            if interrupted or "content" in block or isinstance(written, str):
                draft.end_paragraph()
            interrupted = False
            start = draft.length
            _read(block, draft, unit)
            draft.claims += _cited_by_block(block, Span(start, draft.length), fetched)
            continue
        interrupted = True
        result = _object(block.get("content"))
        if url := _url(result):
            fetched[str(_object(result.get("content")).get("title"))] = url
        if block.get("type") == "search_results":
            draft.sources.update(_numbered_sources({"searchresults": block.get("results")}))


def _is_answer(block: Fields) -> bool:
    by_model = block.get("role") in (None, "assistant", "model")
    return by_model and block.get("type") in _ANSWER_BLOCKS and not block.get("thought")


def _cited_by_block(block: Fields, span: Span, fetched: Mapping[str, str]) -> Iterator[Annotation]:
    """Anthropic gives no offsets: a block with citations is the claim."""
    for citation in _objects(block.get("citations")):
        url = _url(citation) or fetched.get(str(citation.get("documenttitle")))
        if url and "citedtext" in citation:
            yield Annotation(span, url)


def _claims(text: str, fields: Fields, unit: Unit) -> Iterator[Annotation]:
    """The annotations with a place in the text, less those that only point at a link."""
    offsets = Offsets(text)
    for annotation in _annotations(fields):
        start, end = _number(annotation.get("startindex")), _number(annotation.get("endindex"))
        url = _url(annotation)
        if url and end and not offsets.holds_link(start, end, url):
            yield Annotation(offsets.span(start, end, unit), url)


def _annotations(fields: Fields) -> list[Fields]:
    return [_object(a.get("urlcitation")) or a for a in _objects(fields.get("annotations"))]


def _numbered_sources(fields: Fields) -> dict[int, str]:
    """What `[n]` means: the entry with that id, or else the nth, in the first list of URLs."""
    placeless = [a for a in _annotations(fields) if not _number(a.get("endindex"))]
    for entries in (*(fields.get(name) for name in _SOURCE_LISTS), placeless):
        sources = {}
        for position, written in enumerate(entries if isinstance(entries, list) else (), 1):
            entry = {"url": written} if isinstance(written, str) else _object(written)
            # A stage file's pairs and a block's quotations are not numbered by their order.
            if (url := _url(entry)) and not entry.keys() & {"fact", "citedtext"}:
                sources[_number(entry.get("number", entry.get("id")), default=position)] = url
        if sources:
            return sources
    return {}


def _read_candidate(candidate: Fields, draft: Draft) -> None:
    """Gemini's grounding counts UTF-8 bytes within one part, and leaves out every zero."""
    parts = _objects(_object(candidate.get("content")).get("parts"))
    texts = [_text(part.get("text")) if _is_answer(part) else "" for part in parts]
    part_starts = dict(enumerate(itertools.accumulate((len(t.encode()) for t in texts), initial=0)))
    grounding = _object(candidate.get("groundingmetadata"))
    urls = {
        index: next(filter(None, (_url(_object(kind)) for kind in chunk.values())), None)
        for index, chunk in enumerate(_objects(grounding.get("groundingchunks")))
    }
    text = "".join(texts)
    offsets = Offsets(text)
    claims = []
    for support in _objects(grounding.get("groundingsupports")):
        segment = _object(support.get("segment"))
        base = part_starts.get(_number(segment.get("partindex")), 0)
        start, end = (base + _number(segment.get(name)) for name in ("startindex", "endindex"))
        span = offsets.find_near(_text(segment.get("text")), offsets.span(start, end, "utf-8"))
        indices = support.get("groundingchunkindices")
        for index in indices if isinstance(indices, list) else ():
            if (url := urls.get(_number(index))) and not offsets.holds_link(start, end, url):
                claims.append(Annotation(span, url))
    draft.add(text, claims)


def _unquoted(value: object) -> object:
    """A reply that was saved as a string of JSON, as it is in a table's cell."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            reply = json.loads(storable(json.dumps(json.loads(value), ensure_ascii=False)))
        except ValueError:
            return value
        return reply if is_reply(reply) else value
    return value


def _object(value: object) -> Fields:
    """Keys in one spelling: an SDK writes `start_index` where its API sent `startIndex`."""
    items = value.items() if isinstance(value, Mapping) else ()
    return {"".join(filter(str.isalnum, key.casefold())): item for key, item in items}


def _objects(value: object) -> list[Fields]:
    return [_object(item) for item in value] if isinstance(value, list) else []


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _number(value: object, default: int = 0) -> int:
    digits = str(value).removesuffix(".0")
    return int(digits) if digits.isdecimal() and len(digits) < 12 else default


def _url(fields: Fields) -> str | None:
    written = (_text(fields.get(name)).strip() for name in ("url", "uri", "link", "source"))
    return next((url for url in written if url.lower().startswith(("http://", "https://"))), None)
