"""Running fits on every core while the caller carries on."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

_MOST_WORKERS = 8
_IDLE_SECONDS = 20  # after which a worker leaves, also when its parent has been killed


@contextmanager
def started(tasks: Sequence[Callable[[], T]], *, worth_it: bool = True) -> Iterator[Iterator[T]]:
    """The tasks' results, in order. Where starting workers is not `worth_it`, none are."""
    if not worth_it or len(tasks) < 2:
        yield (task() for task in tasks)
        return
    from joblib import Parallel, cpu_count, delayed, parallel_config

    workers = min(cpu_count(), _MOST_WORKERS)
    # No memory maps: they would put patients' rows in a shared folder.
    with parallel_config(
        "loky", max_nbytes=None, inner_max_num_threads=1, idle_worker_timeout=_IDLE_SECONDS
    ):
        pool = Parallel(workers, return_as="generator", pre_dispatch="all", batch_size=1)
        yield pool(delayed(task)() for task in tasks)
