"""Telling a request that can never fit a quota of tokens a minute from one that must wait.

Azure counts the prompt and the cap on the reply against the quota, and answers both cases alike.
"""

import math
import threading

from fact_dagster.llm.dialect import OutOfTokens

_REFUSALS = 3  # of one request, with the waits between them; one fewer once the quota has shown
_SMALL_REQUEST = 4096  # tokens; if this is refused, the quota is in use elsewhere
_SURE_SHARE = 0.75  # of a stated quota; a prompt may have more tokens than we estimate


class Quota:
    """Safe to use from many threads. Sizes are in tokens."""

    def __init__(self) -> None:
        self._largest_taken = _SMALL_REQUEST
        self._too_large = math.inf
        self._lock = threading.Lock()

    def took(self, size: int) -> None:
        with self._lock:
            self._largest_taken = max(self._largest_taken, size)
            if size >= self._too_large:  # the server was only busy
                self._too_large = math.inf

    def is_too_small_for(self, size: int, refusal: OutOfTokens, refusals: int) -> bool:
        if refusal.quota and not _SURE_SHARE * refusal.quota < size <= refusal.quota:
            return size > refusal.quota
        with self._lock:
            if size <= self._largest_taken:
                return False
            enough = _REFUSALS - (self._too_large < math.inf)
            if refusals >= enough or refusal.is_hopeless:
                self._too_large = min(self._too_large, size)
            return size >= self._too_large
