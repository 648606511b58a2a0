"""What is decided for a file's records together, since one record alone could mislead."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from fact_dagster.files import Record
from fact_dagster.reports.fields import TEXT
from fact_dagster.reports.replies import NoAnswer, answer_in, is_reply
from fact_dagster.reports.replies.values import fields_of, folded

_NAMES = [folded(name) for name in (*TEXT, "messages")]
_GOLD = ("answer", "答案")  # beside a model's text, this is usually the expected answer
_OF_ANYTHING = ("markdown", "content", "text", "result", "内容", "內容", "文本")  # a source, say
_CITATION = re.compile(r"https?://|\]\(|[\[【]\^?[A-Za-z _:]{0,10}\d{1,4}[\]】,†–-]|<sup>")


def with_one_text_field(records: Sequence[Record]) -> tuple[Sequence[Record], list[str]]:
    """Where records have several fields that could be the report, all keep the same one.

    Also gives a note that names it.
    """
    own = [record for record in records if _may_have_rivals(record)]
    filled = {name for r in own for name, value in r.fields.items() if value not in (None, "")}
    groups = ([name for name in r.fields if name in filled and folded(name) in _NAMES] for r in own)
    rivals = list(dict.fromkeys(name for group in groups if len(group) > 1 for name in group))
    if not rivals:
        return records, []
    citing = {name: sum(_cites(record.fields.get(name)) for record in own) for name in rivals}

    has_plain_name = any(folded(name) not in (*_GOLD, *_OF_ANYTHING) for name in rivals)

    def rank(name: str) -> tuple[bool, bool, bool, int]:
        is_vague = folded(name) in _OF_ANYTHING
        # One expected answer with a link in it must not turn all of them into the reports.
        fewest = 2 if name in _GOLD and len(own) > 2 else 1
        lacks_citations = citing[name] < fewest or (is_vague and has_plain_name)
        return lacks_citations, is_vague, name in _GOLD, _NAMES.index(folded(name))

    chosen = min(rivals, key=rank)
    others = [name for name in rivals if name != chosen]
    kept = [
        replace(record, fields={k: v for k, v in record.fields.items() if k not in others})
        if _may_have_rivals(record)
        else record
        for record in records
    ]
    why = "which has citations" if citing[chosen] else "though no field has citations"
    note = (
        f"the reports are read from {chosen!r}, {why}, and not from {', '.join(map(repr, others))}"
    )
    return kept, [f"{note}. To choose another field, name it 'article'."]


def _may_have_rivals(record: Record) -> bool:
    return not is_reply(record.fields) and "article" not in record.fields


def _cites(value: object) -> bool:
    if isinstance(value, str):
        return bool(_CITATION.search(value))
    with suppress(NoAnswer):
        is_chat = isinstance(value, list) and any("role" in fields_of(each) for each in value)
        answer = answer_in({"messages" if is_chat else "response": value})
        return bool(answer.annotations or _CITATION.search(answer.text))
    return False
