"""De-duplication by a model, which is asked only about statements that look alike."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import count

from fact_dagster.extract.locate import words_of
from fact_dagster.llm.client import Question
from fact_dagster.llm.replies import Unusable, id_field, list_schema, read_list
from fact_dagster.llm.templates import Template, fence
from fact_dagster.model import Pair

_SCHEMA = list_schema("repeats", id={"type": "integer"}, same_as={"type": "integer"})
_TOKENS_A_STATEMENT = 8
_SHARED_WORDS = 0.6  # of the two statements' mean number of words


def look_alike_groups(pairs: Sequence[Pair]) -> tuple[tuple[int, ...], ...]:
    """The indexes of pairs on one URL that share most of their words, directly or in a chain."""
    words = cache(lambda index: words_of(pairs[index].statement))
    groups: dict[str, list[list[int]]] = defaultdict(list)
    for index, pair in enumerate(pairs):
        joined, apart = [index], []
        for group in groups[pair.url]:
            if any(_look_alike(words(index), words(other)) for other in group):
                joined += group
            else:
                apart.append(group)
        groups[pair.url] = [*apart, sorted(joined)]
    return tuple(sorted(tuple(g) for on_url in groups.values() for g in on_url if len(g) > 1))


def merge_repeats(pairs: Sequence[Pair], repeats: Sequence[tuple[int, int]]) -> tuple[Pair, ...]:
    """The first of each set of repeats stays, and takes over the places of the others."""
    leader = list(range(len(pairs)))

    def first(index: int) -> int:
        while leader[index] != index:
            index = leader[index]
        return index

    for one, other in repeats:
        earlier, later = sorted((first(one), first(other)))
        leader[later] = earlier
    kept: dict[int, Pair] = {}
    for index, pair in enumerate(pairs):
        keeper = kept.setdefault(first(index), pair)
        if keeper is not pair:
            places = tuple(sorted({*keeper.places, *pair.places}))
            kept[first(index)] = replace(keeper, places=places, flag=pair.flag and keeper.flag)
    return tuple(kept.values())


@dataclass(frozen=True)
class Deduplicating:
    """Finds pairs of indexes into `pairs` that say the same thing."""

    template: Template
    language: str
    pairs: Sequence[Pair]
    groups: tuple[tuple[int, ...], ...]

    def question(self) -> Question:
        ids = count(1)
        lines = (
            json.dumps([self._entry(next(ids), index) for index in group], ensure_ascii=False)
            for group in self.groups
        )
        prompt = self.template.fill(self.language, groups=fence("groups", "\n".join(lines)))
        reply_tokens = _TOKENS_A_STATEMENT * sum(map(len, self.groups))
        return Question("deduplicate", prompt, prompt, _SCHEMA, reply_tokens, reply_grows=True)

    def read(self, reply: str) -> list[tuple[int, int]]:
        members = [(index, group) for group in self.groups for index in group]
        repeats = []
        for entry in read_list(reply, "repeats"):
            repeat, group = members[id_field(entry, "id", len(members))]
            original, _ = members[id_field(entry, "same_as", len(members))]
            if original not in group:
                raise Unusable("matches statements from different groups")
            repeats.append((repeat, original))
        return repeats

    def halves(self) -> Sequence["Deduplicating"]:
        middle = len(self.groups) // 2
        halves = (self.groups[:middle], self.groups[middle:]) if middle else ()
        return [replace(self, groups=half) for half in halves]

    def _entry(self, number: int, index: int) -> Mapping[str, object]:
        return {"id": number, "statement": self.pairs[index].statement}


def _look_alike(one: set[str], other: set[str]) -> bool:
    return 2 * len(one & other) >= _SHARED_WORDS * (len(one) + len(other))
