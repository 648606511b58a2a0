"""How a system is measured: its extractor, fetchers and judge, and what it may reach."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fact_dagster.hashing import digest

RECORDED = "recorded"
RULES = "rules"
LOCAL = "local"
FETCHERS = ("direct", "jina", "wayback", RECORDED)


def is_model(name: str) -> bool:
    return ":" in name


def asked_model(name: str) -> str:
    """`gemini:MODEL` out of a stored name such as `gemini:MODEL+passages`."""
    return name.split("+passages")[0].split("+prompts-")[0]


@dataclass(frozen=True)
class Method:
    extractor: str = RULES
    fetcher: str = "direct"  # a comma-separated chain
    judge: str = LOCAL
    passages: bool = False
    extractor_prompts: Mapping[str, str] = field(default_factory=dict)
    judge_prompts: Mapping[str, str] = field(default_factory=dict)
    offline: bool = False
    allow_hosts: tuple[str, ...] = ()
    expected_tasks: tuple[str, ...] = ()

    @property
    def chain(self) -> list[str]:
        return self.fetcher.split(",")

    @property
    def extractor_name(self) -> str:
        return self.extractor + _prompts_mark(self.extractor_prompts)

    @property
    def judge_name(self) -> str:
        """Settings are part of the name, so two set-ups of one model stand side by side."""
        return self.judge + "+passages" * self.passages + _prompts_mark(self.judge_prompts)


def _prompts_mark(prompts: Mapping[str, str]) -> str:
    return f"+prompts-{digest(dict(prompts))[:8]}" if prompts else ""
