"""The XML parts inside a Word file."""

import io
import posixpath
import zipfile
import zlib
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from fact_dagster.errors import InputError

MAX_PART_BYTES = 40_000_000
_ZIP_FAULTS = (
    *(zipfile.BadZipFile, zlib.error),
    *(EOFError, OSError, ValueError, RuntimeError, OverflowError),
)
_DAMAGED = "not a Word file, or a damaged one"


class Package:
    def __init__(self, data: bytes, path: Path) -> None:
        self._path = path
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except _ZIP_FAULTS:
            raise InputError.at(path, None, _DAMAGED) from None
        self._names = set(self._zip.namelist())

    def main_part(self) -> str:
        for relation in self.part("_rels/.rels"):
            name = relation.get("Target", "").lstrip("/")
            is_main = relation.get("Type", "").endswith("/officeDocument")
            if is_main and name.startswith("word/") and name in self._names:
                return name
        cause = "an archive, but not a Word document; unpack it, or save a workbook as CSV"
        raise InputError.at(self._path, None, cause)

    def targets(self, part: str) -> dict[str, str]:
        """Where the part's links lead, by their ids."""
        folder, name = posixpath.split(part)
        relations = self.part(f"{folder}/_rels/{name}.rels")
        return {relation.get("Id", ""): relation.get("Target", "") for relation in relations}

    def part(self, name: str) -> Element:
        """Empty if it is absent. Names lose their namespaces, which differ in Strict files."""
        if name not in self._names:
            return Element("absent")
        try:
            root = ElementTree.XML(self._unpacked(name), ElementTree.XMLParser(target=_NoDoctype()))
        except (ElementTree.ParseError, LookupError, *_ZIP_FAULTS):
            raise InputError.at(self._path, None, _DAMAGED) from None
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
            element.attrib = {key.rpartition("}")[2]: value for key, value in element.items()}
        return root

    def _unpacked(self, name: str) -> bytes:
        entry = self._zip.getinfo(name)
        # Word uses no other method, and only these can be unpacked a bounded piece at a time.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError.at(self._path, None, _DAMAGED)
        if entry.file_size > MAX_PART_BYTES:
            cause = f"unpacks to more than the limit of {MAX_PART_BYTES / 1e6:g} MB"
            raise InputError.at(self._path, None, cause)
        with self._zip.open(entry) as packed:
            return packed.read(MAX_PART_BYTES)


class _NoDoctype(ElementTree.TreeBuilder):
    def doctype(self, name: str, pubid: str | None, system: str | None) -> None:
        raise ElementTree.ParseError("a DOCTYPE could declare entities, and Word writes none")


def value(parent: Element | None, child: str) -> str | None:
    """The `val` of a child element, which is how Word writes nearly every setting."""
    found = None if parent is None else parent.find(child)
    return None if found is None else found.get("val", "")


def number(parent: Element | None, child: str, default: int) -> int:
    digits = value(parent, child) or ""
    return int(digits) if digits.isdecimal() and len(digits) < 9 else default
