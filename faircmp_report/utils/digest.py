"""Content hashes, for files, fingerprints and cache keys."""

import hashlib
import json
from typing import Any


def sha256_of(content: bytes) -> str:
    """The digest by which seals, manifests and results name a file, as `sha256sum` prints it."""
    return hashlib.sha256(content).hexdigest()


def digest(*parts: Any) -> str:
    """SHA-256 over bytes, numeric arrays and JSON values; a mapping's order does not count."""
    sha = hashlib.sha256()
    for part in parts:
        content = _as_bytes(part)
        sha.update(len(content).to_bytes(8, "big"))
        sha.update(content)
    return sha.hexdigest()


def _as_bytes(part: Any) -> bytes:
    if isinstance(part, bytes):
        return part
    if hasattr(part, "tobytes"):
        return f"{part.dtype.str}{part.shape}".encode() + part.tobytes()
    return json.dumps(part, sort_keys=True, separators=(",", ":")).encode()
