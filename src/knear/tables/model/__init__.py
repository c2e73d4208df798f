"""Fitting, scoring, explaining and saving a model of a table.

- `training_set.py`, `copies.py`: the rows in an order of their own, their folds and their copies.
- `roles.py`: the columns that give groups, times and weights, and any that gives the target away.
- `distances.py`: rows as points, under a scaled or a learned distance.
- `predictor.py`: votes as answers. `far_rows.py`: the rows whose answers deserve less trust.
- `calibration.py`, `spreads.py`: probabilities and intervals.
- `tuning.py`: choosing a predictor. `training.py`: scoring that choice on held-out rows.
- `objectives.py`: the scores. `evaluation.py`: those of a model on a new table.
- `explanation.py`, `importance.py`: the rows behind a prediction, and the columns behind them all.
- `fitted.py`: a model's Python interface. `prediction.py`: the table of its answers.
- `model_file.py`: saving, loading and checking.
"""
