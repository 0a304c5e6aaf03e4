"""Ties a child process to its parent, so that a killed run leaves nothing behind."""

import contextlib
import os
import signal
import threading
import time

import psutil


def exit_with_parent(pid: int | None = None) -> None:
    """Ends this process when its parent ends.

    `pid` names the process that asked for this one, if a fork server stands between them.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its children
    threading.Thread(target=_watch, args=(pid or os.getppid(),), daemon=True).start()


def _watch(pid: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)
