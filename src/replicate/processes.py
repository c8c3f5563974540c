"""No process that we start, and none that it starts in turn, outlives the command."""

import atexit
import gc
import os
import threading
import time
from contextlib import suppress

import psutil

_CHECK_EVERY_SECONDS = 0.2


def collect_garbage_rarely() -> None:
    """For a process of our own. It spares a third of a short command.

    Imports make many objects that last, which Python would search again and again, and at exit.
    """
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def kill_descendants(pid: int | None = None) -> None:
    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                # joblib's tracker ends by itself, once it has freed what the workers shared.
                if "resource_tracker" not in " ".join(child.cmdline()):
                    child.kill()


def end_with(parent_pid: int) -> None:
    """End this process when that one does, even if it is killed with no time to clean up."""

    def watch() -> None:
        with suppress(psutil.Error):
            parent = psutil.Process(parent_pid)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_CHECK_EVERY_SECONDS)
        kill_descendants()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    atexit.register(kill_descendants)
    collect_garbage_rarely()
