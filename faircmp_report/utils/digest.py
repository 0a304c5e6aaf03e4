"""Content hashes, for files, fingerprints and cache keys."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def sha256_of(content: bytes) -> str:
    """The digest by which seals, manifests and results name a file, as `sha256sum` prints it."""
    return hashlib.sha256(content).hexdigest()


def sha256_of_file(path: Path) -> str:
    """As `sha256_of`, without holding the whole file in memory."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def file_digests(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: sha256_of(content) for name, content in files.items()}


def has_digest(path: Path, sha256: str, size: int | None = None) -> bool:
    """Whether the file has this digest. With `size`, only that many bytes from its start count."""
    found = sha256_of_file(path) if size is None else sha256_of(path.read_bytes()[:size])
    return found == sha256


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
