"""The scripts that people write in place of the command line. Each imports only what it needs.

Run as `python -P table_scripts.py NAME ARGUMENT...`, on OMP_NUM_THREADS threads.
"""

import os
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd

THREADS = int(os.environ.get("OMP_NUM_THREADS", "1"))
EARTH_RADIUS_KM = 6371.0088
MOST_HELD_OUT = 20_000  # as in `knear fit`


def read(path: str) -> pd.DataFrame:
    if path.endswith(".xlsx"):
        return pd.read_excel(path, engine="calamine")
    return pd.read_parquet(path) if path.endswith(".parquet") else pd.read_csv(path)


def write(frame: pd.DataFrame, path: str) -> None:
    writers = {".csv": frame.to_csv, ".parquet": frame.to_parquet, ".xlsx": frame.to_excel}
    writers[Path(path).suffix](path, index=False)


def fit(table: str, target: str, task: str, model: str, *ks: str) -> None:
    """One search of knear's grid, or only of `ks`, in five folds or on one large hold-out."""
    from sklearn import model_selection, neighbors, preprocessing
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import Pipeline

    frame = read(table).dropna(subset=target)
    truth = frame.pop(target)
    kind = getattr(neighbors, f"KNeighbors{'Regressor' if task == 'regression' else 'Classifier'}")
    steps = Pipeline([("scale", preprocessing.StandardScaler()), ("knn", kind())])
    scale = "scale"
    if len(texts := frame.select_dtypes(exclude="number").columns):
        numbers = Pipeline([("fill", SimpleImputer(strategy="median")), steps.steps[0]])
        one_hot = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        encode = ColumnTransformer([("texts", one_hot, texts)], remainder=numbers)
        steps.steps[0], scale = ("encode", encode), "encode__remainder__scale"
    grid = {
        scale: [preprocessing.StandardScaler(), preprocessing.MinMaxScaler(), "passthrough"],
        "knn__n_neighbors": range(1, 31),
        "knn__p": [2, 1],
        "knn__weights": ["uniform", "distance"],
    }
    if ks:  # too little work to repay starting processes, so each search takes the threads
        grid = {"knn__n_neighbors": list(map(int, ks)), "knn__n_jobs": [THREADS]}
    folds = model_selection.KFold(5, shuffle=True, random_state=0)
    if len(frame) > 5 * MOST_HELD_OUT:
        folds = model_selection.ShuffleSplit(1, test_size=MOST_HELD_OUT, random_state=0)
    search = model_selection.GridSearchCV(steps, grid, cv=folds, n_jobs=1 if ks else THREADS)
    Path(model).write_bytes(pickle.dumps(search.fit(frame, truth).best_estimator_))
    print(search.best_score_)


def evaluate(model: str, table: str, target: str) -> None:
    frame = read(table).dropna(subset=target)
    print(pickle.loads(Path(model).read_bytes()).score(frame.drop(columns=target), frame[target]))


def predict(model: str, table: str, output: str) -> None:
    fitted, frame = pickle.loads(Path(model).read_bytes()), read(table)
    features = frame[fitted.feature_names_in_]
    if hasattr(fitted, "classes_"):
        votes = fitted.predict_proba(features)
        frame["prediction"] = fitted.classes_[votes.argmax(axis=1)]
        frame["confidence"] = votes.max(axis=1)
    else:
        frame["prediction"] = fitted.predict(features)
    write(frame, output)


def join(left: str, right: str, output: str, on: str, k: str = "1", within: str = "inf") -> None:
    """`on` may be "geo": on the unit sphere SciPy's tree is far quicker than a haversine one."""
    from scipy.spatial import KDTree

    def points(frame: pd.DataFrame) -> np.ndarray:
        if on != "geo":
            return frame[on.split(",")].to_numpy()
        lat, lon = np.radians(frame[["lat", "lon"]].to_numpy().T)
        return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])

    ours, theirs, reach = read(left), read(right), float(within)
    if on == "geo" and reach < np.inf:
        reach = 2 * np.sin(reach / EARTH_RADIUS_KM / 2)
    tree, ranks = KDTree(points(theirs), balanced_tree=False), np.arange(1, int(k) + 1)
    distances, ids = tree.query(points(ours), ranks, distance_upper_bound=reach, workers=THREADS)
    kept = rows, _ = np.nonzero((ids < tree.n) | (ranks == 1))  # a row without a match stays
    sides = ours.iloc[rows], theirs.reindex(ids[kept]).add_suffix("_right")
    joined = pd.concat([side.reset_index(drop=True) for side in sides], axis=1)
    distances = np.where(ids < tree.n, distances, np.nan)[kept]
    if on == "geo":
        distances = 2 * EARTH_RADIUS_KM * np.arcsin(distances / 2)
    write(joined.assign(distance=distances), output)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
