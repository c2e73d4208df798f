"""knear evaluate"""

from functools import partial

from click import argument, command

from knear.cli.options import Read, device_option, json_flag, reads_tables
from knear.cli.scores import score_text
from knear.cli.terminal import say, say_json, say_table, track

_WIDEST_CONFUSION = 30


@command()
@argument("model")
@argument("table")
@json_flag
@device_option
@reads_tables
def evaluate(read: Read, model: str, table: str, as_json: bool, device: str) -> None:
    """Score a model on a table that has the true answers.

    For classes it gives accuracy, balanced accuracy, ROC AUC, log loss, precision, recall and a
    confusion table. For values it gives R², RMSE and MAE.

    \b
    Example:
      knear evaluate penguins.knear held-back.csv
    """
    from knear.tables import load_model
    from knear.tables.model import evaluation

    watch = partial(track, doing="Predicting")
    result = evaluation.evaluate(load_model(model, device), read(table), watch)
    if as_json:
        say_json(result)
        return
    say(f"{score_text(result)}, on {result['rows']:,} rows")
    if "classes" not in result:
        say(f"RMSE {result['rmse']:.4g}, MAE {result['mae']:.4g}")
        return
    names = {"balanced_accuracy": "balanced accuracy", "roc_auc": "ROC AUC", "log_loss": "log loss"}
    say(", ".join(f"{name} {_share(result[key])}" for key, name in names.items()), "")
    say_table(
        [["class", "precision", "recall", "rows"]]
        + [
            [name, _share(each["precision"]), _share(each["recall"]), f"{each['rows']:,}"]
            for name, each in result["classes"].items()
        ]
    )
    say("")
    confusion = result["confusion"]
    if len(confusion) > _WIDEST_CONFUSION:
        say("The confusion table is too wide to print: --json has it.")
        return
    say_table(
        [["true \\ predicted", *confusion]]
        + [
            [true, *(f"{row.get(name, 0):,}" for name in confusion)]
            for true, row in confusion.items()
        ]
    )


def _share(share: float | None) -> str:
    return "-" if share is None else f"{share:.3f}"
