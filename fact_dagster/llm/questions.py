"""What the steps ask of a model, and what they get back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from fact_dagster.llm.replies import Json

T_co = TypeVar("T_co", covariant=True)


@dataclass(frozen=True)
class Question:
    purpose: str
    prompt: str
    logged_prompt: str  # with a note in place of the page or report
    schema: Json
    reply_tokens: int  # expected, without reasoning
    reply_grows: bool = False  # with the text, so that splitting mends a reply that is cut off


class Job(Protocol[T_co]):
    """A piece of work that takes one call, or can be split when it is too long for that."""

    def question(self) -> Question: ...

    def read(self, reply: str) -> T_co:
        """Raises Unusable."""

    def halves(self) -> Sequence["Job[T_co]"]:
        """Empty when it cannot be made smaller."""


@dataclass(frozen=True)
class Answer(Generic[T_co]):
    """The outcome of a job, or of one part of it: a value, or else a failure."""

    job: Job[T_co]
    value: T_co | None = None
    failure: str | None = None
    version: str | None = None
    call_ids: tuple[str, ...] = ()
