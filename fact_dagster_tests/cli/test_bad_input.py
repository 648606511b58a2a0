from pathlib import Path

import pytest

from fact_dagster_tests.harness import fact

GOOD = b'{"id": 1, "article": "Plain text."}\n'


def refused(*arguments):
    outcome = fact(*arguments, status=2)
    [line] = outcome.err.splitlines()
    assert outcome.out == ""
    assert not Path(".fact").exists()
    return line


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"", "empty"),
        (bytes(range(256)) * 8, "binary"),
        (GOOD + b'{"id": 2, "article": "cut o', "line 2"),
        (GOOD + b'{"id": 2}\n', "line 2"),
        (GOOD + GOOD, "line 2"),
    ],
)
def test_a_bad_file_gets_one_line_and_changes_nothing(content, cause):
    Path("good.jsonl").write_bytes(GOOD)
    if content is not None:
        Path("bad.jsonl").write_bytes(content)
    line = refused("run", "good.jsonl", "bad.jsonl")
    assert "bad.jsonl" in line
    assert cause in line.lower()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--judge gpt", "no judge 'gpt'"),
        ("--judge gemini:some-model", "GEMINI_API_KEY"),
        ("--judge recorded", "recorded pairs"),
        ("--extractor recorded", "no recorded pairs"),
        ("--fetcher direct,curl", "no fetcher 'curl'"),
        ("--fetcher recorded", "no recorded pages"),
        ("--preset best", "no preset 'best'"),
        ("--passages", "needs a model judge"),
        ("--window spring", "No window starts with"),
        ("--collected 1/2/2025", "YYYY-MM-DD"),
        ("--offline --online", "not both"),
        ("--concurrency 0", "1 or more"),
        ("--allow-host http://localhost", "HOST:PORT"),
        ("--pages nowhere.jsonl", "nowhere.jsonl"),
        ("--off", "unrecognized"),
    ],
)
def test_a_bad_choice_gets_one_line_and_changes_nothing(flags, cause):
    Path("good.jsonl").write_bytes(GOOD)
    assert cause in refused("run", "good.jsonl", *flags.split())


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run", "no reports"),
        ("run --window undated", "fact run FILE"),
        ("export --out x", "no reports"),
        ("remove --system x", "no reports"),
        ("windows add a/b 2026-01-01 2026-01-02", "cannot name a window"),
        ("windows add spring 2026-02-01 2026-01-02", "before it starts"),
        ("windows add spring", "NAME START END"),
    ],
)
def test_a_command_that_cannot_be_done_says_why(command, cause):
    assert cause in refused(*command.split())


def test_a_file_name_cannot_steer_the_terminal():
    assert "\x1b" not in refused("run", "\x1b[2Jgone.md")
