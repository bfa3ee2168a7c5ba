"""Threads that stop on Ctrl-C, and the threads of BLAS."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS before the controller lists the libraries)
from threadpoolctl import ThreadpoolController

_worker = threading.local()
_changing_blas = threading.Lock()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Run BLAS on one thread: it is faster on tiles, and rounds alike on any number of cores.

    A library that is on one thread already is left alone. That limit may be a concurrent fit's,
    and to put it back after that fit has ended would leave it there for good.
    """
    with ExitStack() as limits:
        with _changing_blas:
            for blas in _blas().lib_controllers:
                if (threads := blas.num_threads) != 1:
                    blas.set_num_threads(1)
                    limits.callback(blas.set_num_threads, threads)
        yield


def checkpoint() -> None:
    """End a worker thread whose caller has failed or has been interrupted."""
    for cancelled in getattr(_worker, "callers", ()):
        if cancelled.is_set():
            raise KeyboardInterrupt


def _results(futures: list[Future[Any]]) -> list[Any]:
    """The futures' results, or the first error that any of them meets."""
    try:
        # A wait without a timeout would not see Ctrl-C on every system.
        while (state := wait(futures, 0.1, FIRST_EXCEPTION)).not_done:
            list(map(Future.result, state.done))
        return list(map(Future.result, futures))
    finally:
        futures = state = None  # type: ignore[assignment]  # an error's traceback holds this frame


def thread_map(function: Callable[[Any], Any], items: Sequence[Any], threads: int) -> list[Any]:
    """Map on threads that stop at their next :func:`checkpoint` after an error or Ctrl-C."""
    if min(threads, len(items)) <= 1:
        return [function(item) for item in items]
    cancelled = threading.Event()
    callers = (*getattr(_worker, "callers", ()), cancelled)

    def work(item: Any) -> Any:
        _worker.callers = callers
        with serial_blas():  # some libraries keep a limit for each thread
            return function(item)

    with ThreadPoolExecutor(threads) as pool:
        try:
            return _results([pool.submit(work, item) for item in items])
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)
