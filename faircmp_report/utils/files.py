"""Writing files so that a reader, or a run after a kill, never meets half of one."""

import contextlib
import functools
import hashlib
import os
import re
import socket
import time
import uuid
from pathlib import Path

# The machine and the process that wrote it, and a random part.
_PARTIAL = re.compile(r"\.([0-9a-f]{8})([0-9a-f]{8})[0-9a-f]{16}\.partial")
_LONGEST_WRITE = 3600  # seconds


def write_whole(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Replaces `path` in one step. `durable` also waits for the disk."""
    _remove_abandoned(path.absolute().parent)
    partial = path.with_name(f".{_machine()}{os.getpid():08x}{uuid.uuid4().hex[:16]}.partial")
    try:
        with partial.open("xb") as stream:
            stream.write(content)
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


@functools.cache
def _remove_abandoned(folder: Path) -> None:
    """What a killed process was writing may hold rows. Once for each folder: a cache is large."""
    for path in folder.glob(".*.partial"):
        with contextlib.suppress(OSError):
            if _is_abandoned(path):
                path.unlink()


def _is_abandoned(path: Path) -> bool:
    import psutil

    if not (name := _PARTIAL.fullmatch(path.name)):
        return False
    writer_ended = name[1] == _machine() and not psutil.pid_exists(int(name[2], 16))
    return writer_ended or time.time() - path.stat().st_mtime > _LONGEST_WRITE


def _machine() -> str:
    return hashlib.sha256(socket.gethostname().encode()).hexdigest()[:8]
