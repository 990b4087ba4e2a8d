import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

type Report = Callable[[str, float], None]


def in_parallel[Item, Result](
    work: Callable[[Item], Result],
    items: Sequence[Item],
    phase: str,
    report: Report,
    threads: int = min(os.process_cpu_count() or 1, 8),
) -> Iterator[Result]:
    pool = ThreadPoolExecutor(threads)
    try:
        for done, result in enumerate(pool.map(work, items, buffersize=8 * threads), 1):
            report(phase, done / len(items))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)
