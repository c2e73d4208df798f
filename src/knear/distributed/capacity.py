"""How large a shard, or a block of queries, the workers can afford."""

from typing import NamedTuple

from distributed import get_client
from distributed.system import MEMORY_LIMIT

from knear import checks
from knear.slicing import slices
from knear.threads import thread_count

# Building an index holds its points three times over, and merging answers holds them about ten
# times. Dask starts to spill at 60% of a worker's memory.
WHOLE_SHARE = 1 / 6
TASK_SHARE = 1 / 16
# In bytes. Wide points are scanned, so dividing them adds little work and saves copying them.
WIDE_ROW, WIDE_SHARD = 256, 32 << 20
SMALLEST_VISIT = 1 << 14  # fewer queries to a shard do not repay the tasks that they need
OVERLAPPING_BLOCKS = 8  # while one block is merged, the shards work on others


class Capacity(NamedTuple):
    workers: int
    memory: int  # of the smallest worker
    threads: int  # of the worker that has the most

    @classmethod
    def current(cls) -> "Capacity":
        """The cluster's, or this machine's if there are no workers."""
        try:
            workers = list(get_client().scheduler_info(n_workers=-1)["workers"].values())
        except ValueError:  # no client
            workers = []
        if not workers:
            return cls(1, MEMORY_LIMIT, thread_count(None))
        memory = min(worker["memory_limit"] or MEMORY_LIMIT for worker in workers)
        return cls(len(workers), memory, max(worker["nthreads"] for worker in workers))

    def rows_per_task(self, row_bytes: int) -> int:
        rows = int(self.memory * TASK_SHARE / self.threads / row_bytes)
        return min(max(rows, 1), checks.MAX_POINTS // 2)

    def shards(self, points: int, row_bytes: int) -> int:
        """Equally many for each worker, unless the points fit one."""
        if points * row_bytes <= self.memory * WHOLE_SHARE and points <= checks.MAX_POINTS:
            worth_a_worker = points * row_bytes // WIDE_SHARD if row_bytes >= WIDE_ROW else 1
            return max(1, min(worth_a_worker, self.workers))
        return -(-points // (self.rows_per_task(row_bytes) * self.workers)) * self.workers

    def blocks(self, chunks: tuple[int, ...], row_bytes: int, shards: int) -> tuple[int, ...]:
        """The lengths of the blocks in which to answer queries that come in `chunks`."""
        longest, queries = self.rows_per_task(row_bytes), sum(chunks)
        if shards == 1:
            return tuple(part for chunk in chunks for part in _split(chunk, -(-chunk // longest)))
        # Few, because each block costs a few tasks for every shard.
        overlapping = min(OVERLAPPING_BLOCKS, queries // shards // SMALLEST_VISIT)
        return _split(queries, max(-(-queries // longest), overlapping))


def _split(rows: int, parts: int) -> tuple[int, ...]:
    return tuple(part.stop - part.start for part in slices(rows, max(1, parts)))
