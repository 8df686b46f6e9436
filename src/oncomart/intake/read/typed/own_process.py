"""Calling a function in a process of its own, for a library that keeps Python to one core.

`multiprocessing` would run a caller's script again, or fork a process that has threads. A child
whose parent is killed ends when it writes its answer.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from oncomart.errors import InputError
from oncomart.hidden_imports import hiding

Answer = TypeVar("Answer")


def in_own_process(work: Callable[..., Answer], *arguments: Any) -> Answer:
    command = [sys.executable, "-P", "-m", __name__]
    question = pickle.dumps((work, arguments))
    quiet = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # NumPy's threads spin as they start
    # What else the child says is dropped, since a traceback could quote a cell.
    done = subprocess.run(command, input=question, env=quiet, capture_output=True, check=True)
    answer = pickle.loads(done.stdout)
    if isinstance(answer, InputError | OSError | MemoryError):
        raise answer
    return answer


@hiding("pandas")  # Arrow would import it
def _answer() -> Any:
    work, arguments = pickle.load(sys.stdin.buffer)
    try:
        return work(*arguments)
    except (InputError, OSError, MemoryError) as error:
        return error


if __name__ == "__main__":
    gc.disable()  # it would look through every list of cells
    pickle.dump(_answer(), sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
