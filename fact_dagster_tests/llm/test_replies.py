import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fact_dagster.llm.replies import Unusable, read_list

ANSWER = '{"items": [{"id": 1}]}'


@pytest.mark.parametrize(
    "reply",
    [
        f"```json\n{ANSWER}\n```",
        f"Here it is [as asked]:\n{ANSWER}\nI hope {{that}} helps.",
        '{"Items": [{"ID": 1}], "note": "extra"}',
        '[{"id": 1}]',
        f'<THINK>{{"items": []}} or {{"broken</THINK>{ANSWER}',
        f'Perhaps {{"items": []}}, or {{"items": [...\n</think>\n{ANSWER}',
        f"{ANSWER}\n{ANSWER}",
    ],
)
def test_wrapping_and_case_are_tolerated(reply):
    assert read_list(reply, "items") == [{"id": 1}]


@pytest.mark.parametrize("reply", ['{"items": []}', "[]", "hm</think>```json\n[ ]\n```"])
def test_an_empty_list_is_an_answer(reply):
    assert read_list(reply, "items") == []


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I cannot list [] these.",
        '{"items": null}',
        '{"items": [{"id": 1}, 2]}',
        '{"items": [{"id": 1}, {"id"',
        '{"items": [{"id": 1, "more": [{"id": 2}]}, oops]}',
        f"<think>So: {ANSWER}",
        f'{ANSWER} No, wait: {{"items": []}}',
        '[{"a": ' * 100_000,
    ],
    ids=lambda reply: reply[:30],
)
def test_anything_doubtful_is_unusable(reply):
    with pytest.raises(Unusable):
        read_list(reply, "items")


FRAGMENTS = st.lists(st.sampled_from([*'{}[]":,\n\\', "</think>", "<think>", "```", ANSWER]))


@given(FRAGMENTS.map("".join))
def test_text_inside_a_string_never_changes_the_answer(text):
    entries = [{"quote": text}]
    assert read_list(json.dumps({"items": entries}), "items") == entries


@given(FRAGMENTS.map("".join))
def test_any_reply_gives_records_or_is_unusable(reply):
    with contextlib.suppress(Unusable):
        assert all(isinstance(entry, dict) for entry in read_list(reply, "items"))
