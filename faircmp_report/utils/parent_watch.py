"""Ties a child process to its parent, so that a killed run leaves nothing behind."""

import os
import signal
import threading
import time

import psutil


def exit_with_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its children
    threading.Thread(target=_watch, args=(psutil.Process(os.getppid()),), daemon=True).start()


def _watch(parent: psutil.Process) -> None:
    # Unix gives an orphan another parent. Windows goes on naming the one that ended.
    while os.getppid() == parent.pid and parent.is_running():
        time.sleep(0.2)
    os._exit(1)
