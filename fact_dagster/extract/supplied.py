"""Sources that are no web pages: their addresses in a report, and the documents that they mean.

An address is only ever compared with the keys that the user supplied. It is never opened.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from urllib.parse import unquote

from fact_dagster.extract.addresses import is_web, link_target

_ENDING = (
    r"\.(?i:txt|text|md|mdx|markdown|rst|adoc|pdf|docx?|odt|rtf|x?html?|xml|jsonl?|csv|tsv|xlsx?"
    r"|pptx?|ya?ml|epub|eml|tex)"
)
_STORE = r"(?<![\w+.-])(?!(?i:https?):)[A-Za-z][\w+.-]{1,20}://"
_NOT_A_DOCUMENT = re.compile(r"#|(?!file:)[a-z][\w+.-]+:(?!//)", re.IGNORECASE)  # as mailto: is
_DOCUMENT = re.compile(rf"{_STORE}.+|[^#?]*[^#?/\\]{_ENDING}(?:[#?].*|:\d[\d-]*)?")
_IN_TEXT = re.compile(rf"(?<=\S){_ENDING}(?![\w/\\-]|\.\w)(?:#[^\s,;)\]]*)?|{_STORE}[^\s<>\"]+")
_BEFORE_PATH = re.compile(r".*(?:\s[-–—|]\s|[.,;:]\s|[\"“‘\[<：，《（]|\((?![^()]*\)))", re.DOTALL)
_ROOTED = re.compile(r"[A-Za-z][\w+.-]*:|[/\\~]")
_PLACE_IN_DOCUMENT = re.compile(r"[#?].*|:\d[\d-]*\Z")
_LONGEST_ENTRY = 500

_Path = tuple[str, ...]


def document_target(written: str) -> str | None:
    """A link's target, if it is the address of a document and no web address."""
    target = link_target(written)
    return target if not _NOT_A_DOCUMENT.match(target) and _DOCUMENT.fullmatch(target) else None


def document_in(entry: str) -> str | None:
    """The address of a document in the text of a source's entry. Its name may hold spaces."""
    text = entry[:_LONGEST_ENTRY]
    if not (found := _IN_TEXT.search(text)):
        return None
    if "://" in found[0]:
        return found[0].rstrip(".,;)]")
    words = _BEFORE_PATH.match(text, 0, found.start())
    return text[words.end() if words else 0 : found.end()].strip()


class Supplied:
    """The keys of the sources that came with a report, by their labels."""

    def __init__(self, keys: Mapping[str, str]) -> None:
        self.by_label = keys
        self._rivals: set[str] = set()

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def key_for(self, address: str) -> str | None:
        """The one key that shares the longest end of its path with this address."""
        keys, _ = self._matches(address)
        return keys[0] if len(keys) == 1 and address not in self._rivals else None

    def is_ambiguous(self, address: str) -> bool:
        return address in self._rivals or len(self._matches(address)[0]) > 1

    def keep_apart(self, addresses: Iterable[str]) -> None:
        """One leave.md is not both uk/leave.md and us/leave.md, so it is taken for neither."""
        by_key: defaultdict[str, dict[str, _Path]] = defaultdict(dict)
        for address in addresses:
            keys, path = self._matches(address)
            if len(keys) == 1:
                by_key[keys[0]][address] = path
        for key, paths in by_key.items():
            longest = max(paths.values(), key=len)
            if not all(_ends_in(longest, path) for path in paths.values()):
                self._rivals.update(a for a, p in paths.items() if not _ends_in(_parts(key), p))

    def _matches(self, address: str) -> tuple[list[str], _Path]:
        """The keys that fit best, and the path in the address that they fit."""
        if address in self._keys:
            return [address], _parts(address)
        plain = _PLACE_IN_DOCUMENT.sub("", address)
        # A title may stand before a path with nothing but a space between them.
        last_word = plain.rpartition(" ")[2]
        for path in (address, plain, unquote(plain), *[last_word] * ("/" in last_word)):
            if keys := self._closest(_parts(path), is_rooted=bool(_ROOTED.match(path))):
                return keys, _parts(path)
        return [], ()

    def _closest(self, path: _Path, is_rooted: bool) -> list[str]:
        ranked = defaultdict(list)
        for key in self._by_name.get(path[-1], ()) if path else ():
            parts = _parts(key)
            pairs = enumerate(zip(reversed(path), reversed(parts), strict=False))
            differs = next((n for n, (ours, theirs) in pairs if ours != theirs), None)
            # Roots differ from machine to machine, but sales/plan.pdf is not hr/plan.pdf.
            is_elsewhere = _ROOTED.match(key) and path[0] != parts[0]
            if differs is None or (is_elsewhere and (is_rooted or differs > 1)):
                shared = differs or min(len(path), len(parts))
                ranked[shared, shared == len(parts)].append(key)
        return ranked[max(ranked)] if ranked else []

    @cached_property
    def _keys(self) -> frozenset[str]:
        return frozenset(self.by_label.values())

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        for key in self._keys:
            if not is_web(key) and (parts := _parts(key)):
                by_name[parts[-1]].append(key)
        return by_name


def _ends_in(path: _Path, end: _Path) -> bool:
    return path[-len(end) :] == end


@lru_cache(maxsize=1 << 16)  # every report of a run has the same folder's keys
def _parts(path: str) -> _Path:
    folded = unicodedata.normalize("NFC", path).casefold().replace("\\", "/")
    return tuple(part for part in folded.split("/") if part not in ("", ".", ".."))
