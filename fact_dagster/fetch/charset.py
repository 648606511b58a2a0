"""Bytes to text, for pages whose labels are missing or wrong."""

import codecs
import re

from resiliparse.parse.encoding import detect_encoding, map_encoding_to_html5

_MARKS = ((codecs.BOM_UTF8, "utf-8-sig"), (b"\xff\xfe", "utf-16"), (b"\xfe\xff", "utf-16"))
_HEADER_LABEL = re.compile(r"""charset\s*=\s*["']?([\w-]+)""", re.I | re.A)
_PAGE_LABEL = re.compile(
    rb"""<(?:meta[^<>]{0,200}charset|\?xml[^<>]{0,50}encoding)\s*=\s*["']?([\w-]+)""", re.I
)
_SERVER_DEFAULT = "cp1252"  # what ISO-8859-1 stands for; it decodes almost any bytes


def decode(body: bytes, content_type: str) -> str:
    for mark, encoding in _MARKS:
        if body.startswith(mark):
            return body.decode(encoding, "replace")
    header = _HEADER_LABEL.search(content_type)
    page = _PAGE_LABEL.search(body, 0, 8192)
    labels = [_codec(header[1]) if header else None, _codec(page[1].decode()) if page else None]
    declared = [label for label in labels if label]
    if b"\x00" in body[:200] and declared and declared[0].startswith("utf-16"):
        return body.decode(declared[0], "replace")
    # Text that is valid UTF-8 is hardly ever anything else, whatever its label.
    trusted = [name for name in declared if name != _SERVER_DEFAULT and "utf-16" not in name]
    for encoding in [*trusted, "utf-8"] if body.isascii() else ["utf-8", *trusted]:
        text = body.decode(encoding, "replace")
        damaged = text.count("\ufffd")
        if not damaged or damaged * 20 < len(text) - len(text.encode("ascii", "ignore")):
            return text
    # Markup dilutes the evidence, so the detector sees only the lines that are not plain ASCII.
    sample = b"\n".join(line for line in body[:500_000].split(b"\n") if not line.isascii())
    detected = _codec(detect_encoding(sample)) or "utf-8"
    if _SERVER_DEFAULT in declared and detected not in ("gb18030", "big5", "shift_jis", "euc_kr"):
        detected = _SERVER_DEFAULT
    return body.decode(detected, "replace")


def _codec(label: str | None) -> str | None:
    name = map_encoding_to_html5(label, fallback_utf8=False) if label else None
    try:
        name = codecs.lookup(name).name if name else None
    except LookupError:
        return None
    return "gb18030" if name in ("gbk", "gb2312") else name
