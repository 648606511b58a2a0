"""Turn a file's bytes into text, in whichever encoding it was saved."""

import codecs
import io
import re
from collections.abc import Iterator
from pathlib import Path

from fact_dagster.errors import InputError
from fact_dagster.files.content import MAX_FILE_BYTES, read_bytes
from fact_dagster.text.safe import storable

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    "\ufeff".encode("gb18030"): "gb18030",
}
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or a workbook, not text; unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file; save it as .docx or CSV",
    b"%PDF-": "a PDF, not text",
    b"{\\rtf": "a rich text file; save it as .docx",
    b"version https://git-lfs": "a Git LFS pointer, not the file itself; run `git lfs pull`",
}
# Each name stands for the wider encoding that browsers read it as.
_LEGACY = {
    **dict.fromkeys(("gb2312", "gbk", "gb18030"), "gb18030"),
    **dict.fromkeys(("iso-8859-1", "latin1"), "cp1252"),
    **{f"windows-{page}": f"cp{page}" for page in range(1250, 1259)},
    "big5": "cp950",
    "shift_jis": "cp932",
    "euc-jp": "euc_jp",
    "euc-kr": "cp949",
}
_SAMPLE_BYTES = 1 << 16
_CHUNK_BYTES = 1 << 20
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_HAN = re.compile("[\u3400-\u9fff\ue000-\uf8ff]")
_HAN_INSIDE_A_WORD = re.compile(
    "(?<=[A-Za-z])[\u3400-\u9fff](?![^\x00-\x7f])|(?<![^\x00-\x7f])[\u3400-\u9fff](?=[A-Za-z])"
)


def read_text(path: Path, *, limit: int = MAX_FILE_BYTES) -> str:
    """The file's text, storable, with `\\n` line ends and no byte-order mark."""
    return decode(read_bytes(path, limit=limit), path)


def decode(data: bytes, path: Path, *, declared: str | None = None) -> str:
    """As `read_text`, for bytes that were already read from `path`.

    `declared` is the encoding that the file names for itself. An editor leaves that name in place
    when it saves as Unicode, so it is only the second choice.
    """
    text = data.decode(_encoding(data, path, declared)).lstrip("\ufeff")
    if not text.strip():
        raise InputError.at(path, None, "the file is empty")
    return storable(text.replace("\r\n", "\n").replace("\r", "\n"))


def decode_lines(data: bytes, path: Path) -> Iterator[str]:
    """One line at a time, since text can take four times the memory of its bytes."""
    blank = True
    for line in io.TextIOWrapper(io.BytesIO(data), _encoding(data, path), newline=None):
        # Files that were joined end to end keep each one's mark.
        text = storable(line.lstrip("\ufeff"))
        blank = blank and not text.strip()
        yield text
    if blank:
        raise InputError.at(path, None, "the file is empty")


def _encoding(data: bytes, path: Path, declared: str | None = None) -> str:
    for magic, what in _OTHER_FORMATS.items():
        if data.startswith(magic):
            raise InputError.at(path, None, f"this is {what}")
    marked = next((name for mark, name in _MARKS.items() if data.startswith(mark)), None)
    encoding = marked or _unmarked_utf16(data) or "utf-8"
    if _is_binary(data[:_SAMPLE_BYTES].decode(encoding, "replace")):
        raise InputError.at(path, None, "this is a binary file, not text")
    fault = _first_fault(data, encoding)
    if fault is None:
        return encoding
    if encoding != "utf-8" or marked or _is_mostly_utf8(data, fault):
        line = data[:fault].decode(encoding, "replace").count("\n") + 1
        cut_off = len(data) - fault < 4
        cause = "the file is cut off" if cut_off else f"this line is not valid {encoding.upper()}"
        raise InputError.at(path, line, cause)
    if (named := _LEGACY.get((declared or "").lower())) and _first_fault(data, named) is None:
        return named
    # Reading from a line's start keeps the two bytes of each character together.
    start = data.rfind(b"\n", 0, fault) + 1
    sample = data[start : fault + _SAMPLE_BYTES]
    if _first_fault(data, "gb18030") is None and _reads_as_chinese(sample):
        return "gb18030"
    if _first_fault(data, "cp1252") is None and _reads_as_western(sample):
        return "cp1252"
    line = data.count(b"\n", 0, fault) + 1
    raise InputError.at(
        path, line, "the text is damaged or in an unknown encoding; save it as UTF-8"
    )


def _first_fault(data: bytes, encoding: str) -> int | None:
    """The offset of the first byte that the encoding cannot read."""
    decoder = codecs.getincrementaldecoder(encoding)()
    for start in range(0, len(data), _CHUNK_BYTES):
        end = min(start + _CHUNK_BYTES, len(data))
        try:
            decoder.decode(data[start:end], final=end == len(data))
        except UnicodeDecodeError as error:
            return end - len(error.object) + error.start
    return None


def _is_binary(sample: str) -> bool:
    return len(_CONTROL.findall(sample)) * 50 > len(sample)


def _unmarked_utf16(data: bytes) -> str | None:
    """UTF-16 puts a zero byte on the same side of every ASCII character."""
    sample = data[:_SAMPLE_BYTES]
    zeros = sample.count(0)
    if not zeros or (zeros * 50 < len(sample) and _is_mostly_utf8(sample, 0)):
        return None
    encoding = "utf-16-le" if sample[1::2].count(0) * 2 > zeros else "utf-16-be"
    text = "".join(sample.decode(encoding, "replace").split())
    odd = sum(not character.isprintable() or character == "\ufffd" for character in text)
    return encoding if odd * 50 <= len(text) else None


def _is_mostly_utf8(data: bytes, around: int) -> bool:
    """Other encodings form a valid UTF-8 sequence only now and then."""
    text = data[max(0, around - _CHUNK_BYTES) : around + _CHUNK_BYTES].decode("utf-8", "replace")
    invalid = text.count("\ufffd")
    valid = len(text) - len(text.encode("ascii", "ignore")) - invalid
    return valid >= 3 * invalid


def _reads_as_chinese(sample: bytes) -> bool:
    """Other encodings, read as GB18030, give rare characters, or lone ones inside words."""
    text = sample.decode("gb18030", "ignore")
    han = _HAN.findall(text)
    # GB 2312 puts the 3,755 commonest characters in these rows.
    common = sum(b"\xb0" <= character.encode("gb2312", "ignore") < b"\xd8" for character in han)
    return (common - len(_HAN_INSIDE_A_WORD.findall(text))) * 2 >= len(han)


def _reads_as_western(sample: bytes) -> bool:
    """Accents and curly quotes stand among plain letters; other scripts come in runs."""
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", sample)]
    return sum(length for length in runs if length > 2) * 3 <= sum(runs)
