"""A run's limit on model tokens."""

import threading


class Budget:
    """Counts input and output tokens together. One serves every model and thread of a run."""

    def __init__(self, max_tokens: int | None = None) -> None:
        self.max_tokens = max_tokens
        self.spent = 0
        self.exhausted = False  # a call was turned away, and so is every later one
        self._reserved = 0
        self._changed = threading.Condition()

    def reserve(self, tokens: int) -> bool:
        """Set tokens aside for a call, if there is room. `settle` must follow."""
        with self._changed:
            while self.max_tokens is not None:
                if self.exhausted or self.spent + tokens > self.max_tokens:
                    self.exhausted = True
                    return False
                if self.spent + self._reserved + tokens <= self.max_tokens:
                    break
                # The calls in flight may yet cost less than was set aside for them.
                self._changed.wait()
            self._reserved += tokens
            return True

    def settle(self, reserved: int, spent: int) -> None:
        with self._changed:
            self._reserved -= reserved
            self.spent += spent
            self._changed.notify_all()
