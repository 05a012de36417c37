"""A thread pool for work that releases the GIL, such as image decoding."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

CPU_COUNT = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], *, buffer_size: int = 2 * CPU_COUNT
) -> Iterator[Result]:
    """Yield `function` of each of `items`, in order, with at most `buffer_size` calls pending."""
    # `Executor.map(buffersize=)` needs Python 3.14, and this module also runs on 3.12.
    with ThreadPoolExecutor(CPU_COUNT) as executor:
        pending_futures: deque[Future[Result]] = deque()
        for item in items:
            pending_futures.append(executor.submit(function, item))
            if len(pending_futures) >= buffer_size:
                yield pending_futures.popleft().result()
        while pending_futures:
            yield pending_futures.popleft().result()
