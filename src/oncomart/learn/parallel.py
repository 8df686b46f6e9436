"""Running fits on every core while the caller carries on."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from operator import call
from typing import TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")

_MOST_WORKERS = 8
_IDLE_SECONDS = 20  # after which a worker leaves, also when its parent has been killed


@contextmanager
def started(
    tasks: Sequence[Callable[[], T]], *, worth_it: bool = True, in_threads: bool = False
) -> Iterator[Iterator[T]]:
    """The tasks' results, in order. Where starting workers is not `worth_it`, none are.

    Threads import and copy nothing, but work side by side only where arrays are large.
    """
    if not worth_it or len(tasks) < 2:
        yield (task() for task in tasks)
        return
    from joblib import Parallel, cpu_count, delayed, parallel_config

    workers = min(cpu_count(), _MOST_WORKERS)
    if in_threads:
        with threadpool_limits(1), ThreadPoolExecutor(workers) as threads:
            yield threads.map(call, tasks)
        return
    # No memory maps: they would put patients' rows in a shared folder.
    with parallel_config(
        "loky", max_nbytes=None, inner_max_num_threads=1, idle_worker_timeout=_IDLE_SECONDS
    ):
        pool = Parallel(workers, return_as="generator", pre_dispatch="all", batch_size=1)
        yield pool(delayed(task)() for task in tasks)
