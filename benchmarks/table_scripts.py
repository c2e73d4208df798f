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


def fit(table: str, target: str, task: str, model: str, k: str = "") -> None:
    """One five-fold search of knear's grid, or of a single setting if `k` is given."""
    from sklearn import neighbors, preprocessing
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import SimpleImputer
    from sklearn.model_selection import GridSearchCV, KFold
    from sklearn.pipeline import Pipeline

    frame = pd.read_csv(table).dropna(subset=target)
    truth = frame.pop(target)
    kind = getattr(neighbors, f"KNeighbors{'Regressor' if task == 'regression' else 'Classifier'}")
    steps = Pipeline([("scale", preprocessing.StandardScaler()), ("knn", kind())])
    scale = "scale"
    if len(texts := frame.select_dtypes(exclude="number").columns):
        numbers = Pipeline([("fill", SimpleImputer(strategy="median")), steps.steps[0]])
        one_hot = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        encode = ColumnTransformer([("texts", one_hot, texts)], remainder=numbers)
        steps.steps[0], scale = ("encode", encode), "encode__remainder__scale"
    if k:
        best = steps.set_params(knn__n_neighbors=int(k), knn__n_jobs=THREADS).fit(frame, truth)
    else:
        grid = {
            scale: [preprocessing.StandardScaler(), preprocessing.MinMaxScaler(), "passthrough"],
            "knn__n_neighbors": range(1, 31),
            "knn__p": [2, 1],
            "knn__weights": ["uniform", "distance"],
        }
        folds = KFold(5, shuffle=True, random_state=0)
        best = GridSearchCV(steps, grid, cv=folds, n_jobs=THREADS).fit(frame, truth).best_estimator_
    Path(model).write_bytes(pickle.dumps(best))


def evaluate(model: str, table: str, target: str) -> None:
    frame = pd.read_csv(table).dropna(subset=target)
    print(pickle.loads(Path(model).read_bytes()).score(frame.drop(columns=target), frame[target]))


def predict(model: str, table: str, output: str) -> None:
    fitted, frame = pickle.loads(Path(model).read_bytes()), pd.read_csv(table)
    votes = fitted.predict_proba(frame[fitted.feature_names_in_])
    frame["prediction"] = fitted.classes_[votes.argmax(axis=1)]
    frame["confidence"] = votes.max(axis=1)
    frame.to_csv(output, index=False)


def join(left: str, right: str, output: str) -> None:
    """On the unit sphere, where SciPy's tree is far quicker than a haversine ball tree."""
    from scipy.spatial import KDTree

    def on_sphere(frame: pd.DataFrame) -> np.ndarray:
        lat, lon = np.radians(frame[["lat", "lon"]].to_numpy().T)
        return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])

    ours, theirs = pd.read_csv(left), pd.read_csv(right)
    tree = KDTree(on_sphere(theirs), balanced_tree=False)
    chords, rows = tree.query(on_sphere(ours), workers=THREADS)
    joined = pd.concat([ours, theirs.iloc[rows].reset_index(drop=True)], axis=1)
    joined["distance"] = 2 * 6371.0088 * np.arcsin(chords / 2)
    joined.to_csv(output, index=False)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
