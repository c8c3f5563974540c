"""Run a command that holds a reader's code in a process of its own.

The answer comes back in a file, so that nothing the code prints, and no way in which it stops,
can pass for a result.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from replicate.errors import ReplicateError
from replicate.processes import end_with, kill_descendants

T = TypeVar("T")


def apart(work: Callable[[], T]) -> T:
    with TemporaryDirectory() as scratch:
        Path(scratch, "work").write_bytes(pickle.dumps(work))
        command = [sys.executable, "-P", "-m", __name__, scratch, str(os.getpid())]
        # Its own scratch folders go inside ours, so that they are removed even if it is killed.
        environment = os.environ | {"TMPDIR": scratch}
        with subprocess.Popen(command, stdout=sys.__stderr__, env=environment) as process:
            try:
                status = process.wait()
            except BaseException:
                kill_descendants(process.pid)
                process.kill()
                raise
        if not Path(scratch, "answer").exists():
            raise ReplicateError(f"the pipeline's process ended early, with status {status}")
        answer = pickle.loads(Path(scratch, "answer").read_bytes())
    if isinstance(answer, BaseException):
        raise answer
    return answer


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    end_with(int(sys.argv[2]))
    try:
        found = pickle.loads((folder / "work").read_bytes())()
    except (ReplicateError, OSError, MemoryError) as error:
        found = ReplicateError(str(error))
    except KeyboardInterrupt:
        found = KeyboardInterrupt()
    (folder / "answer").write_bytes(pickle.dumps(found))
