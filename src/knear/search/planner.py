"""Choose how to answer a search: one function, from stated facts to a plan.

It reads no clock and changes nothing. Every plan gives the same answer.

>>> from knear.metrics.minkowski import Minkowski, Settings, np
>>> settings = Settings("minkowski", 2.0, None, None, {}, "auto", "cpu", None)
>>> euclidean = Minkowski(settings, np.empty((0, 3)))
>>> print(plan(Facts(euclidean, size=100, dimensions=3, queries=10, k=5)))
numpy: too little work so far to load the kernels
>>> print(plan(Facts(euclidean, size=10**6, dimensions=3, queries=10**4, k=5)))
tree: the cheapest, counting its set-up
"""

from collections.abc import Container
from dataclasses import dataclass
from math import inf
from typing import Literal, NamedTuple

from knear.metrics.base import Metric
from knear.search import costs

EngineName = Literal[
    "numpy", "sparse", "brute", "blocks", "tree", "scan", "rotated scan", "gpu tree", "gpu scan"
]


class Probe(NamedTuple):
    leaves_read: float  # by one query, for this k
    is_estimate: bool  # from a tree over a sample of the points


NO_KERNELS = Probe(inf, True)  # the tree's were not in the cache, and not worth the wait


@dataclass(slots=True)
class Facts:
    metric: Metric  # for its declarations, and the algorithm and device in its settings
    size: int
    dimensions: int
    queries: int | None = None  # None while the index is being built
    k: int = 0  # 0 for a radius search
    masked: int = 0  # how many points the request's mask leaves out, if that could matter
    in_range: bool = True  # whether points and queries lie in the metric's safe range
    is_sparse: bool = False
    groups: int = 0  # how many, if the points are in groups
    built: Container[str] = ()  # the engines whose set-up is paid for
    probe: Probe | None = None
    missed_savings: float = 0.0  # the sum of those of this index's plans since its last set-up
    numpy_seconds: float = 0.0  # the sum of those of this process's plans
    processor: costs.Processor | None = None  # None until the kernels' modules are loaded
    lacks_kernels: bool = False  # this call has tried the cache in vain


@dataclass(slots=True)
class SearchPlan:
    """An engine to run. Or "probe" the tree and ask again, or at the build, set up "nothing"."""

    engine: (
        EngineName
        | Literal["proxy", "rescaled", "subset", "groups", "large groups", "probe", "nothing"]
    )
    reason: str
    is_final: bool = True  # later calls like this one, with no more queries, need no new plan
    may_compile: bool = True  # if not, it may only use kernels that are in the cache
    missed_savings: float = 0.0  # had the quickest engine been set up already
    numpy_seconds: float = 0.0  # spent in place of a kernel

    def __str__(self) -> str:
        return f"{self.engine}: {self.reason}"


def plan(facts: Facts) -> SearchPlan:
    """The first rule that applies decides."""
    metric, size, queries = facts.metric, facts.size, facts.queries
    algorithm, device = metric.settings.algorithm, metric.settings.device
    if facts.groups:
        return _in_groups(facts)
    if facts.is_sparse:
        return SearchPlan("sparse", "the points are sparse")
    if metric.is_in_cdist:
        return _beside_cdist(facts)
    if metric.embedding and algorithm != "pairwise" and not _scans_itself(facts):
        return SearchPlan("proxy", "the metric embeds in Euclidean space")
    if not (metric.columnwise or metric.dot_form) or algorithm in ("plain", "pairwise"):
        return SearchPlan("numpy", "the metric or the algorithm rules out the kernels")
    if not size or queries == 0:
        return SearchPlan("numpy", "there is nothing to search", False)
    if not facts.in_range:
        return SearchPlan("rescaled", "a sum could leave float64's range")
    if device == "cuda" and metric.runs_on_gpu and (facts.k or queries is None):
        prunes = algorithm == "auto" and facts.dimensions <= costs.GPU_TREE_DIMENSIONS
        return SearchPlan("gpu tree" if prunes or algorithm == "tree" else "gpu scan", "on cuda")
    if facts.masked and _mask_leaves_few(facts):
        return SearchPlan("subset", "the mask leaves few points for many queries", False)
    if algorithm == "scan" and metric.can_prefilter:
        return SearchPlan("scan", "asked for")
    if algorithm != "auto" and not metric.columnwise:
        return SearchPlan("scan", "the metric has no tree")
    if algorithm != "auto":
        return SearchPlan("tree", "asked for, or the metric has no prefilter")
    return _at_build(facts) if queries is None else _at_query(facts, queries)


def _mask_leaves_few(facts: Facts) -> bool:
    """A mask prunes no box, so at worst each query reads every masked point of its group.

    The others get an index of their own once that costs a hundredth as much.
    """
    wasted = (facts.queries or 0) * facts.masked
    return wasted > costs.SUBSET_QUERIES * costs.subset_setup(facts.size - facts.masked, facts.size)


def _in_groups(facts: Facts) -> SearchPlan:
    """Only the tree knows of groups. For any other engine, each group gets an index of its own."""
    metric, algorithm = facts.metric, facts.metric.settings.algorithm
    if not facts.size or facts.queries == 0:
        return SearchPlan("groups", "there is nothing to search", False)
    if facts.is_sparse or algorithm not in ("auto", "tree"):
        return SearchPlan("groups", "the points or the algorithm rule out a tree", False)
    if metric.embedding:
        return SearchPlan("proxy", "the metric embeds in Euclidean space")
    if not metric.columnwise or not facts.in_range:
        return SearchPlan("groups", "the metric or the coordinates rule out a tree", False)
    if facts.masked and _mask_leaves_few(facts):
        return SearchPlan("subset", "the mask leaves few points for many queries", False)
    if algorithm == "tree":
        return SearchPlan("tree", "asked for")
    prunes = facts.dimensions <= costs.ALWAYS_PRUNES
    if facts.queries is None:
        return _at_build(facts) if prunes else SearchPlan("nothing", "large groups need no tree")
    # Each group's own index counts the work that NumPy does for it.
    each = costs.numpy_seconds(
        facts.queries // facts.groups, facts.size // facts.groups, facts.dimensions
    )
    if (may_compile := _may_compile(facts, each * min(facts.groups, facts.queries))) is None:
        return SearchPlan("groups", "too little work so far for the kernels", False)
    if prunes:
        return SearchPlan("tree", "it serves all the groups at once", may_compile=may_compile)
    return SearchPlan("large groups", "the others share a tree", False, may_compile)


def _beside_cdist(facts: Facts) -> SearchPlan:
    """SciPy measures every pair, until the work repays a quicker way that needs the kernels."""
    metric, algorithm = facts.metric, facts.metric.settings.algorithm
    has_other_way = (metric.embedding or metric.block_form) and facts.in_range
    if not has_other_way or algorithm in ("plain", "pairwise"):
        return SearchPlan("numpy", "the metric or the algorithm rules out the kernels")
    if facts.queries is None:
        return SearchPlan("nothing", "the queries will show what pays")
    if not facts.size or not facts.queries:
        return SearchPlan("numpy", "there is nothing to search", False)
    seconds = costs.numpy_seconds(facts.queries, facts.size, facts.dimensions) / costs.CDIST_SPEED
    if (may_compile := algorithm == "scan" or _may_compile(facts, seconds)) is None:
        return _too_little_work(facts, seconds)
    engine: Literal["proxy", "blocks"] = "proxy" if metric.embedding else "blocks"
    return SearchPlan(engine, "quicker than SciPy", may_compile=may_compile)


def _scans_itself(facts: Facts) -> bool:
    """A scan by a `dot_form` needs no embedded copy of the points, as a tree or a GPU does."""
    algorithm, device = facts.metric.settings.algorithm, facts.metric.settings.device
    is_wide = algorithm == "auto" and facts.dimensions > costs.TREE_FIRST_DIMENSIONS
    return bool(facts.metric.dot_form) and device == "cpu" and (is_wide or algorithm == "scan")


def _at_build(facts: Facts) -> SearchPlan:
    is_large = facts.size > costs.POINTS_WORTH_COMPILING
    may_compile = is_large or facts.numpy_seconds > costs.SECONDS_TO_COMPILE
    is_due = facts.size > costs.TREE_FIRST_POINTS and (may_compile or facts.processor)
    if is_due and facts.metric.columnwise and facts.dimensions <= costs.TREE_FIRST_DIMENSIONS:
        return SearchPlan("tree", "many points in few dimensions", may_compile=may_compile)
    return SearchPlan("nothing", "the queries will show what pays")


def _at_query(facts: Facts, queries: int) -> SearchPlan:
    passes = queries + 3 * (facts.metric.dot_form == "cosine")  # the points are normalised first
    seconds = costs.numpy_seconds(passes, facts.size, facts.dimensions, facts.metric.is_costly)
    if (may_compile := _may_compile(facts, seconds)) is not None:
        return _cheapest(facts, queries, may_compile)
    return _too_little_work(facts, seconds)


def _too_little_work(facts: Facts, seconds: float) -> SearchPlan:
    reason = f"too little work so far to {'compile' if facts.lacks_kernels else 'load'} the kernels"
    return SearchPlan("numpy", reason, False, numpy_seconds=seconds)


def _may_compile(facts: Facts, seconds: float) -> bool | None:
    """Or None, if NumPy is to answer in so many `seconds`.

    It does until the process has spent on it what the kernels would have cost.
    """
    spent = facts.numpy_seconds + seconds
    if seconds > costs.SECONDS_OF_A_LARGE_CALL or spent > costs.SECONDS_TO_COMPILE:
        return True
    may_load = (facts.processor or spent > costs.SECONDS_TO_LOAD) and not facts.lacks_kernels
    return False if may_load else None


def _cheapest(facts: Facts, queries: int, may_compile: bool) -> SearchPlan:
    """An engine is set up once it would have repaid that, over this call and earlier ones."""
    metric, probe, size, dimensions = facts.metric, facts.probe, facts.size, facts.dimensions
    k, has_tree = facts.k or costs.RADIUS_AS_K, bool(metric.columnwise or metric.embedding)
    # Until a probe says otherwise, the tree is assumed to prune perfectly. Where a term is
    # costly it is costly in a prefilter too, so any pruning pays.
    may_not_prune = dimensions > costs.ALWAYS_PRUNES and not metric.is_costly
    least = quickest = costs.brute(queries, k, size, dimensions, metric.is_costly)
    if "tree" in facts.built:
        least = quickest = least + costs.gathering_rows(size, dimensions)
    others: list[tuple[EngineName, float, float]] = []  # each with its run and its set-up
    may_wait = may_compile  # for the tree's kernels
    if metric.can_prefilter and (may_not_prune or not has_tree):
        processor = facts.processor or costs.Processor()
        run = costs.scan(queries, k, size, dimensions, metric.settings.p, processor)
        if "rotated scan" not in facts.built:  # which replaces the scan's codes
            others.append(("scan", run, costs.scan_setup(size, dimensions)))
        if metric.can_rotate and costs.may_rotate(size, dimensions):
            rotated = costs.rotated_scan(run, queries, dimensions)
            others.append(("rotated scan", rotated, costs.rotated_setup(size, dimensions)))
        # Here the scan is the likely winner, so it stands in for the tree as NumPy does for both.
        if dimensions > costs.TREE_FIRST_DIMENSIONS:
            may_wait = may_compile and bool(_may_compile(facts, run * 1e-9))
    probe = None if probe is NO_KERNELS and may_wait else probe
    if has_tree:
        run = queries * costs.tree_query(probe.leaves_read if probe else 1, k, size, dimensions)
        others.append(("tree", run, costs.tree_setup(size, dimensions)))
    best: EngineName = "brute"
    best_run = least
    for name, run, setup in others:
        total = run if name in facts.built else run + max(setup - facts.missed_savings, 0)
        if total <= least:
            best, best_run, least = name, run, total
        quickest = min(quickest, run)
    if best == "tree" and may_not_prune and (not probe or probe.is_estimate):
        at_stake = queries * costs.tree_query(size / costs.LEAF, k, size, dimensions)
        if probe or at_stake > costs.PROBE or "scan" in facts.built:
            return SearchPlan("probe", "the tree wins if it prunes well", False, may_wait)
    if best == "tree" and not metric.columnwise:
        return SearchPlan("proxy", "a tree prunes well in Euclidean space", True, may_compile)
    missed = best_run - quickest
    is_final = best == "tree" and not missed
    spent = best_run * 1e-9 if probe is NO_KERNELS else 0.0
    reason = "the cheapest, counting its set-up"
    return SearchPlan(best, reason, is_final, may_compile, missed, spent)
