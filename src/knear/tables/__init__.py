"""From tables as people save them to points, and from answers back to tables.

- `io/`: files and frames as cells. `schema/`: what a column means.
- `model/`: fitting, scoring and explaining. `match/`: joining, outliers and filling gaps.
- `estimators.py`: that model for scikit-learn, and `arguments.py`: the checks of its X and y.
- `spelling.py`: what a cell's text means. `wording.py`: counts and names in messages.
- `limits.py`: the most that a table may hold.
"""

from knear.tables.model.fitted import load_model

__all__ = ["load_model"]
