"""Stable ids and fingerprints."""

import hashlib
import json


def digest(*parts: object) -> str:
    """128 bits of SHA-256 over JSON-like values, the same on every machine."""
    encoded = json.dumps(parts, sort_keys=True, default=str, ensure_ascii=False)
    return hashlib.sha256(encoded.encode("utf-8", "surrogatepass")).hexdigest()[:32]
