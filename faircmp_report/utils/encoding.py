"""The character encoding of a table or a contract."""

import chardet

ENCODINGS = {
    "ascii": "UTF-8", "utf-8": "UTF-8", "utf-8-sig": "UTF-8", "cp1252": "Windows-1252",
    "utf-16": "UTF-16", "utf-16-le": "UTF-16", "utf-16-be": "UTF-16",
}  # fmt: skip


def detect_encoding(content: bytes) -> str | None:
    """One of `ENCODINGS`, or None for binary data. The only accent may be in the last row."""
    content += b"\n\n"  # or an accent in the last byte would pass for UTF-8 that is cut short
    return chardet.detect(
        content, max_bytes=len(content), include_encodings=ENCODINGS, compat_names=False
    )["encoding"]
