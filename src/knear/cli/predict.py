"""knear predict"""

from functools import partial
from pathlib import Path

from click import argument, command, option

from knear.cli.options import Read, device_option, reads_tables, table_output
from knear.cli.terminal import track


@command()
@argument("model")
@argument("table")
@table_output
@option("--probabilities", is_flag=True, help="Add each class's probability.")
@option("--interval", type=float, metavar="LEVEL", help="Add an interval at a level such as 0.9.")
@device_option
@reads_tables
def predict(
    read: Read,
    model: str,
    table: str,
    output: Path | None,
    probabilities: bool,
    interval: float | None,
    device: str,
) -> None:
    """Add a model's prediction to every row of a table.

    Columns match by name. The output is the table as typed, then `prediction` and, for classes,
    `confidence`: the probability of that class.

    \b
    Examples:
      knear predict penguins.knear new.csv
      knear predict penguins.knear new.xlsx --probabilities -o answers.xlsx
      knear predict houses.knear new.csv --interval 0.9
    """
    from knear.cli.delivery import delivery
    from knear.tables import load_model
    from knear.tables.model.prediction import with_predictions

    deliver = delivery(output, [model, table])
    watch = partial(track, doing="Predicting")
    deliver(
        with_predictions(load_model(model, device), read(table), probabilities, interval, watch)
    )
