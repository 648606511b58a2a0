"""What a user asks to have collected."""

from dataclasses import dataclass

from fact_dagster.errors import InputError
from fact_dagster.options import DEFAULT_CONCURRENCY, Options, check_cap
from fact_dagster.text.safe import storable


@dataclass(frozen=True)
class Order:
    window: str
    options: Options  # of the run that adds the reports; with the system and its tasks
    model: str | None = None
    command: str | None = None
    max_cost: float | str | None = None  # None keeps the system's cap, and "none" clears it
    max_tokens: float | str | None = None
    concurrency: int = DEFAULT_CONCURRENCY

    def __post_init__(self) -> None:
        if not (self.options.system and self.options.tasks and self.window):
            raise InputError("Name the --system, its --tasks and the --window")
        if bool(self.model) == bool(self.command and self.command.strip()):
            raise InputError("Name either a --model or a --command")
        if self.command and self.names_a_cap:
            raise InputError("What a --command spends cannot be seen, so it takes no cap")
        check_cap("--max-cost", self.max_cost)
        check_cap("--max-tokens", self.max_tokens)
        if self.concurrency < 1:
            raise InputError(f"--concurrency must be 1 or more, not {self.concurrency}")

    @property
    def system(self) -> str:
        return storable(self.options.system or "")

    @property
    def names_a_cap(self) -> bool:
        return self.max_cost is not None or self.max_tokens is not None
