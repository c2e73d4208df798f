"""Every call in any order, against a dict of the live points."""

import pickle
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from knear import DynamicIndex, Index
from knear.dynamic import segments
from tests.contract import assert_same
from tests.dynamic.ranked import Ranked

SEEDS = st.integers(0, 1000).map(np.random.default_rng)
OWN_IDS = [-(2**63), *range(-60, -1), *range(60), 2**53, 2**53 + 1]


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.index, self.live, self.next_id = DynamicIndex(2), {}, 0

    def fresh(self):
        return Index(np.reshape([self.live[id] for id in sorted(self.live)], (-1, 2)))

    @rule(random=SEEDS, count=st.sampled_from([0, 1, 2, 5, 12, 40]), is_own=st.booleans())
    def add(self, random, count, is_own):
        ids = list(range(self.next_id, self.next_id + count))
        if is_own:
            ids = random.permutation([id for id in OWN_IDS if id not in self.live])[:count].tolist()
        points = random.integers(0, 5, (len(ids), 2)).astype(random.choice(["f4", "f8"])) / 3
        assert self.index.add(points, ids if is_own else None).tolist() == ids
        self.live.update(zip(ids, points.tolist(), strict=True))
        self.next_id = max([self.next_id - 1, *ids]) + 1

    @rule(random=SEEDS, share=st.sampled_from([0.05, 0.1, 0.2, 0.5, 1]))
    def remove(self, random, share):
        ids = [id for id in self.live if random.random() < share]
        self.index.remove(ids)
        for id in ids:
            del self.live[id]

    @precondition(lambda self: self.live)
    @rule(fault=st.integers(0, 3))
    def be_refused(self, fault):
        held, new = next(iter(self.live)), self.next_id + 5
        call, arguments = [
            (self.index.add, ([[0, 0], [1, 1]], [new, held])),
            (self.index.add, ([[0, 0], [1, np.nan]],)),
            (self.index.remove, ([held, new],)),
            (self.index.remove, ([held, held],)),
        ][fault]
        with pytest.raises(ValueError, match="holds"):
            call(*arguments)

    @rule(random=SEEDS, is_self=st.booleans(), is_masked=st.booleans(), sort=st.booleans())
    def search(self, random, is_self, is_masked, sort):
        ours, fresh, size = Ranked(self.index), self.fresh(), len(self.live)
        queries = None if is_self else random.integers(0, 5, (3, 2)) / 3
        options = {"mask": random.random(size) < 0.7} if is_masked else {}
        if size and not is_self:
            several = [random.integers(size, size=length) for length in (0, 1, 6)]
            options["exclude"] = several if random.integers(2) else random.integers(size, size=3)
        k, radius = int(random.integers(1, 9)), random.integers(3) / 3
        for ask in (
            lambda index: index.nearest(queries, k, max_distance=radius, **options),
            lambda index: index.within(queries, radius, sort=sort, **options),
            lambda index: [index.count(queries, radius, **options)],
        ):
            assert_same(ask(ours), ask(fresh))

    @rule()
    def save_and_load(self):
        with tempfile.TemporaryDirectory() as folder:
            self.index.save(path := Path(folder) / "index.knear")
            self.index = DynamicIndex.load(path)

    @rule()
    def pickle_and_unpickle(self):
        self.index = pickle.loads(pickle.dumps(self.index))

    @invariant()
    def agrees(self):
        ids, fresh = sorted(self.live), self.fresh()
        assert (len(self.index), self.index.ids.tolist()) == (len(ids), ids)
        assert self.index.take(ids).tolist() == fresh.points.tolist()
        assert_same(Ranked(self.index).nearest([0.5, 0.5], 6), fresh.nearest([0.5, 0.5], 6))


def test_any_sequence_of_calls(small_segments, monkeypatch):
    monkeypatch.setattr(segments, "POINTS_PER_QUERY", 1)  # so that searches merge now and then
    chosen = settings(
        max_examples=40, stateful_step_count=30, derandomize=True, deadline=None, database=None
    )
    run_state_machine_as_test(Machine, settings=chosen)
