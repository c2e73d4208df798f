"""A table with a model's answers beside its own columns."""

from knear.tables.header import distinct
from knear.tables.model import Model, Track
from knear.tables.output import Result
from knear.tables.table import Table


def with_predictions(model: Model, table: Table, track: Track = iter) -> Result:
    answers = table.store.new_name()
    for chunk in model.answers(table, track):
        table.store.append(answers, chunk)
    added, cells, parameters = ["prediction"], "prediction", {}
    if classes := model.data.target.categories:
        added.append("confidence")
        cells, parameters = "$classes[prediction + 1] AS label, confidence", {"classes": classes}
    names = distinct([*table.names, *added])
    if (renamed := names[len(table.names) :]) != added:
        table.note(f"the new columns are {', '.join(renamed)}, to keep clear of its own")
    query = f"""SELECT own.* EXCLUDE (lrow), {cells}
        FROM {table.view("l")} AS own POSITIONAL JOIN {answers}"""
    return Result(table.store, names, query, parameters, table.size)
