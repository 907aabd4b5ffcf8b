"""Run many small tasks on all cores, or on any executor, with progress and a prompt Ctrl-C."""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Reporter = Callable[[str, int, int], None]

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_QUIET_SECONDS = 0.5
_THREAD_NAME = "gtwidgets"
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_blas_lock = threading.Lock()
_reporter: ContextVar[Reporter | None] = ContextVar("reporter", default=None)
_cancelled: ContextVar[threading.Event | None] = ContextVar("cancelled", default=None)  # in `Background`


class Background(Generic[Result]):
    """Work that starts at once on a thread of its own. Its tasks never queue in front of any others."""

    def __init__(self, work: Callable[[], Result]) -> None:
        self._future: Future[Result] = Future()
        self._cancelled = threading.Event()
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def wait(self, seconds: float | None) -> bool:
        """Whether the work ended within so long."""
        return bool(wait([self._future], seconds).done)

    def value(self) -> Result:
        """What the work returned. If it raised an error, so does this."""
        return self._future.result()

    def error(self) -> BaseException | None:
        return self._future.exception()

    def cancel(self) -> None:
        """End the work before its next task."""
        self._cancelled.set()

    def _run(self, work: Callable[[], Result]) -> None:
        _cancelled.set(self._cancelled)
        _reporter.set(lambda *_: None)
        try:
            self._future.set_result(work())
        except BaseException as error:
            self._future.set_exception(error)


@contextmanager
def reporting(reporter: Reporter) -> Iterator[None]:
    """Send progress to ``reporter(label, done, total)`` in place of a text bar."""
    token = _reporter.set(reporter)
    try:
        yield
    finally:
        _reporter.reset(token)


def progress(items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    """Pass items through, showing a bar in a terminal or notebook once the work has proved slow."""
    reporter, bar, start = _reporter.get(), None, time.monotonic()
    in_notebook = "ipykernel" in sys.modules and "VOILA_REQUEST_URL" not in os.environ  # Voila wipes no bar
    watched = not _in_worker() and (sys.stderr.isatty() or in_notebook)
    try:
        for done, item in enumerate(items, 1):
            yield item
            if reporter:
                reporter(label, done, total)
            elif bar is not None:
                bar.update()
            elif watched and done < total and time.monotonic() - start > _QUIET_SECONDS:
                from tqdm import tqdm

                # A notebook would keep an empty red strip where a bar on stderr had been.
                stream = sys.stderr if sys.stderr.isatty() else sys.stdout
                bar = tqdm(desc=label, total=total, initial=done, leave=False, unit="", file=stream)
    finally:
        if bar is not None:
            bar.close()


def run_tasks(
    function: Callable[[Item], Result], items: Iterable[Item], label: str = "", executor: Any = None
) -> list[Result]:
    """Apply a function to each item in parallel, and return the results in order.

    Ctrl-C cancels the tasks that have not started, so keep each one well under a second.
    ``executor`` is a ``concurrent.futures`` executor or a Dask client; the default is a pool of threads.
    """
    return list(stream_tasks(function, items, label, executor))


def stream_tasks(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    label: str = "",
    executor: Any = None,
    *,
    aside: bool = False,
) -> Iterator[Result]:
    """Like `run_tasks`, but yield each result in turn. On local threads, only a few are held at once.

    Tasks that run ``aside`` have threads of their own, and go on while the caller runs others on the results.
    """
    tasks = list(items)
    results: Iterator[Result]
    cancelled = _cancelled.get()
    if cancelled and executor is None:
        function = partial(_unless_cancelled, cancelled, function)
    if executor is not None:
        # Dask's own futures outlive a lost worker. Those of its get_executor() may fail with it.
        submit = partial(executor.submit, pure=False) if hasattr(executor, "gather") else executor.submit
        results = _in_order(submit, function, tasks, ahead=len(tasks))
    elif len(tasks) < 2 or _in_worker():  # a worker that waited for the pool could deadlock
        results = map(function, tasks)
    else:
        pool = _pool(os.getpid(), background=cancelled is not None, aside=aside)
        results = _in_order(pool.submit, function, tasks, ahead=4 * CORES)
    return progress(results, label, len(tasks)) if label else results


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For small matrices: BLAS's own threads would spin on the cores that tasks need, or wait for a busy one.

    The limit holds for the whole process, so only one of our threads sets and lifts it at a time.
    """
    if not _blas_lock.acquire(blocking=False):
        yield
        return
    try:
        with _thread_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        _blas_lock.release()


def memory_available() -> int:
    """The bytes that this process can still take, under any limit set on it or on its container."""
    import psutil

    process = psutil.Process()
    held, free = process.memory_info(), [psutil.virtual_memory().available]
    if hasattr(process, "rlimit") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        free.append(cap - held.vms)
    if _CONTAINER_LIMIT.is_file() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        free.append(int(limit) - held.rss)
    return int(min(free))


def spans(total: int, most: int) -> list[tuple[int, int]]:
    """Cut ``range(total)`` into consecutive (start, stop) pairs of at most ``most``."""
    step = max(1, most)
    return [(start, min(start + step, total)) for start in range(0, total, step)]


def _in_order(
    submit: Callable[..., Any], function: Callable[[Item], Result], tasks: list[Item], ahead: int
) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            pending.append(submit(function, task))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except (Exception, KeyboardInterrupt, SystemExit):
        # A task that was still writing would make its folder again after the caller had cleared up.
        wait([future for future in pending if isinstance(future, Future) and not future.cancel()])
        raise
    finally:
        for future in pending:
            future.cancel()


def _unless_cancelled(cancelled: threading.Event, function: Callable[[Item], Result], item: Item) -> Result:
    if cancelled.is_set():
        raise CancelledError
    return function(item)


@cache
def _pool(process: int, background: bool, aside: bool) -> ThreadPoolExecutor:
    """Pools of its own for each process: a forked child does not inherit threads."""
    return ThreadPoolExecutor(CORES, thread_name_prefix=_THREAD_NAME)


@cache
def _thread_pools() -> Any:
    """Those of the libraries that are loaded by now, NumPy's among them. The search takes milliseconds."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _in_worker() -> bool:
    return threading.current_thread().name.startswith(_THREAD_NAME)
