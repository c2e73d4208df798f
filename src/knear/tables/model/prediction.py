"""A table with a model's answers beside its own columns."""

from knear.tables.io.result import Result
from knear.tables.io.table import Table
from knear.tables.model.fitted import Model, Track


def with_predictions(model: Model, table: Table, track: Track = iter) -> Result:
    added, cells, parameters = ["prediction"], "prediction", {}
    if classes := model.data.target.categories:
        added.append("confidence")
        cells, parameters = "$classes[prediction + 1] AS label, confidence", {"classes": classes}
    result = Result([table], added)
    for rows, answers in model.answers(table, track):
        own = table.grid.view("l", rows)
        query = f"SELECT COLUMNS('^l\\d'), {cells} FROM {own} POSITIONAL JOIN chunk"
        result.store.append(result.table, answers, query, **parameters)
    if (renamed := result.names[len(table.names) :]) != added:
        table.note(f"the new columns are {', '.join(renamed)}, to keep clear of its own")
    return result
