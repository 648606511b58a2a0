"""Which language a text is in."""

import re

_HAN = re.compile("[\u3400-\u9fff]")
_LATIN_WORD = re.compile("[A-Za-z]{2,}")


def detect_language(text: str) -> str:
    """An ISO 639-1 code, such as `en` or `zh`."""
    sample = re.sub(r"https?://\S+", " ", text[:20_000])
    return "zh" if len(_HAN.findall(sample)) > len(_LATIN_WORD.findall(sample)) / 2 else "en"
