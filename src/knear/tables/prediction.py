"""A table with a model's answers beside its own columns."""

from knear.tables.header import distinct
from knear.tables.model import Model, Track
from knear.tables.output import Result
from knear.tables.table import Table


def with_predictions(model: Model, table: Table, track: Track = iter) -> Result:
    added, cells, parameters = ["prediction"], "prediction", {}
    if classes := model.data.target.categories:
        added.append("confidence")
        cells, parameters = "$classes[prediction + 1] AS label, confidence", {"classes": classes}
    result = Result(table.store, table.store.new_name(), distinct([*table.names, *added]))
    for rows, answers in model.answers(table, track):
        query = (
            f"SELECT COLUMNS('^l\\d'), {cells} FROM {table.view('l', rows)} POSITIONAL JOIN chunk"
        )
        table.store.append(result.table, answers, query, **parameters)
    if (renamed := result.names[len(table.names) :]) != added:
        table.note(f"the new columns are {', '.join(renamed)}, to keep clear of its own")
    return result
