"""Read Parquet, predict and write Parquet, with every row staying on the Dask workers."""

import dask
import dask.array as da
import dask.dataframe as dd
from distributed import Client, LocalCluster

from knear.distributed import KNeighborsClassifier

FEATURES = ["x", "y", "z"]


def write_sample_data():
    """Points in a cube, of which the known ones say whether they lie inside a ball."""
    random = da.random.default_rng(0)
    known, new = (
        dd.from_dask_array(random.uniform(-1, 1, (rows, 3), chunks=(50_000, 3)), FEATURES)
        for rows in (400_000, 100_000)
    )
    inside = known.x**2 + known.y**2 + known.z**2 < 1
    known.assign(inside=inside).to_parquet("known.parquet", write_index=False)
    new.to_parquet("new.parquet", write_index=False)


def with_column(frame, name, values):
    """Pairs rows by position. `frame.assign` would pair them by an index that files repeat."""
    parts = frame.to_delayed()
    lengths = dask.compute(*map(dask.delayed(len), parts))
    pairs = zip(parts, values.rechunk((lengths,)).to_delayed(), strict=True)
    return dd.from_delayed([part.assign(**{name: chunk}) for part, chunk in pairs])


def main():
    write_sample_data()
    known, new = dd.read_parquet("known.parquet"), dd.read_parquet("new.parquet")

    # These points would fit one worker. Leave `shards` out to have it chosen for you.
    model = KNeighborsClassifier(10, shards=4).fit(known[FEATURES], known["inside"])
    predictions = model.predict(new[FEATURES])
    with_column(new, "inside", predictions).to_parquet("predicted.parquet", write_index=False)

    share = dd.read_parquet("predicted.parquet")["inside"].mean().compute()
    print(f"Wrote predicted.parquet. {share:.1%} of the new points are inside the ball.")


if __name__ == "__main__":
    # For a real cluster, give `Client` its scheduler's address, and use paths that all can reach.
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        Client(cluster),
    ):
        main()
