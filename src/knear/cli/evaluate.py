"""knear evaluate"""

from functools import partial
from typing import Any

from knear.cli.options import AsJson, Device, ModelFile, Read, TableFile, reads_tables
from knear.cli.terminal import say, say_json, say_table, track

_WIDEST_CONFUSION = 30


@reads_tables
def evaluate(
    read: Read, model: ModelFile, table: TableFile, as_json: AsJson = False, device: Device = "cpu"
) -> None:
    """Score a model on a table that has the true answers.

    Gives accuracy, precision, recall and a confusion table for classes, or R², RMSE and MAE.

    \b
    Example:
      knear evaluate penguins.knear held-back.csv
    """
    from knear.tables import load_model, scores

    watch = partial(track, doing="Predicting")
    result = scores.evaluate(load_model(model, device), read(table), watch)
    if as_json:
        say_json(result)
        return
    say(f"{score_text(result)}, on {result['rows']:,} rows")
    if "classes" not in result:
        say(f"RMSE {result['rmse']:.4g}, MAE {result['mae']:.4g}")
        return
    say("")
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


def score_text(result: dict[str, Any]) -> str:
    metric, blind = ("R²", "mean") if result["metric"] == "r2" else ("accuracy", "majority")
    score = f"{metric} {result['score']:.3f} ± {result['error']:.3f}"
    return f"{score} ({blind} baseline {result['baseline']:z.3f})"


def twins_text(summary: dict[str, Any]) -> str:
    """Empty if no row repeats."""
    alone, repeats = summary["score_without_twins"], f"{summary['twins']:,} rows repeat"
    if alone is not None:
        return f"{repeats}; the others score {alone:.3f}"
    flattered = f"{repeats}, among them all that were scored: unseen values may score far less"
    return flattered if summary["twins"] else ""


def _share(share: float | None) -> str:
    return "-" if share is None else f"{share:.3f}"
