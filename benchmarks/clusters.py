"""Dask clusters on this machine, for the suites that need one."""

from contextlib import contextmanager

import dask
from distributed import Client, LocalCluster, wait

CHECKED_ROWS = 200
LOOPBACK = "127.0.0.1"


@contextmanager
def cluster(workers, memory_limit="6GB"):
    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=memory_limit,
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=40,
        ) as local,
        Client(local) as client,
    ):
        yield client


def finish(*arrays):
    """Compute the arrays and leave them on the workers."""
    held = dask.persist(*arrays)
    for future in wait(held).done:
        if future.status != "finished":
            future.result()
    return held


def first_rows(answer):
    return dask.compute(*(array[:CHECKED_ROWS] for array in answer))
