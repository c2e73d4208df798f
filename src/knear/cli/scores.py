"""A model's setting and scores in words, for the terminal and the report alike."""

from typing import Any

from knear.numerals import readable

_MOST_IMPORTANT, _LEAST_IMPORTANCE = 8, 0.005
_MOST_NAMES = 20
_KINDS = {"number": "Numbers", "date": "Dates", "category": "Categories", "vector": "Vectors"}
_UNEVEN = 1.2  # times an equal share, for the commonest class


def score_text(result: dict[str, Any]) -> str:
    from knear.tables.model.objectives import OBJECTIVES

    metric = result["metric"]
    blind = {"accuracy": "majority ", "r2": "mean ", "mae": "median "}.get(metric, "")
    baseline = f"{blind}baseline {_figure(metric, result['baseline'])}"
    return f"{OBJECTIVES[metric].title} {_with_interval(metric, result)[:-1]}; {baseline})"


def task_text(summary: dict[str, Any]) -> str:
    classes = f", {len(summary['classes']):,} classes" if summary["classes"] else ""
    return f"{summary['task']} of {summary['target']}: {summary['rows']:,} rows{classes}"


def missing_text(summary: dict[str, Any]) -> str:
    return _some([f"{name} ({count:,})" for name, count in summary["missing"].items()])


def account(summary: dict[str, Any]) -> dict[str, str]:
    """What `fit` found, under headings. A line with nothing to say is empty."""
    setting = "k = {k}, p = {p:g}, weights = {weights}, scaling = {scaling}"
    threshold, later, weight = summary["threshold"], summary["later"], summary["weight"]
    return {
        "Weights": f"rows count by {weight}" if weight else "",
        "Chosen": setting.format_map(summary | {"p": float(summary["p"])}),
        "Threshold": (
            f"{threshold['class']} from a probability of {threshold['probability']:.2g}"
            if threshold
            else ""
        ),
        "Importance": _importance_text(summary["importance"]),
        "Score": score_text(summary),
        "Held out": _held_out_text(summary),
        "Later rows": (
            f"{_with_interval(summary['metric'], later)} on the last {later['rows']:,} by "
            f"{later['by']}; to tune for such rows, {_time_advice(summary)}"
            if later
            else ""
        ),
        "Twins": _twins_text(summary),
        "Warning": "" if summary["beats_baseline"] else _weakness_text(summary),
    }


def column_lines(summary: dict[str, Any]) -> list[tuple[str, str]]:
    """The columns by kind, their gaps, and those that were dropped."""
    lines = [
        (label, _some([name for name, its in summary["kinds"].items() if its == kind]))
        for kind, label in _KINDS.items()
    ]
    lines.append(("Missing", missing_text(summary)))
    for reason in dict.fromkeys(summary["dropped"].values()):
        names = [name for name, its in summary["dropped"].items() if its == reason]
        lines.append(("Dropped", f"{_some(names)}: {reason}"))
    return lines


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + f" and {more:,} more" * (more > 0)


def _figure(metric: str, score: float) -> str:
    return readable(score) if metric == "mae" else f"{score:z.3f}"


def _with_interval(metric: str, result: dict[str, Any]) -> str:
    score, low, high = (_figure(metric, each) for each in (result["score"], *result["interval"]))
    return f"{score} (95% interval {low} to {high})"


def _importance_text(importance: dict[str, float]) -> str:
    ranked = sorted(importance.items(), key=lambda pair: -pair[1])[:_MOST_IMPORTANT]
    shown = [f"{name} {share:.0%}" for name, share in ranked if share >= _LEAST_IMPORTANCE]
    rest = len(importance) - len(shown)
    others = f"{rest:,} more {1 - sum(share for _, share in ranked[: len(shown)]):z.0%}"
    return ", ".join(shown + [others] * (rest > 0))


def _held_out_text(summary: dict[str, Any]) -> str:
    rows = f"{summary['held_out']:,} rows"
    if summary["time"]:
        return f"the last {rows} by {summary['time']}"
    folds = f"in {summary['folds']} folds" if summary["folds"] > 1 else "once"
    return f"{rows}, {folds}" + (f", grouped by {summary['group']}" if summary["group"] else "")


def _twins_text(summary: dict[str, Any]) -> str:
    alone, repeats = summary["score_without_twins"], f"{summary['twins']:,} rows repeat"
    if summary["copies"]:
        return f"{summary['copies']:,} rows are copies of others, and are held out with them"
    if alone is not None:
        return f"{repeats}; the others score {_figure(summary['metric'], alone)}"
    flattered = f"{repeats}, among them all that were scored: unseen values may score far less"
    return flattered if summary["twins"] else ""


def _time_advice(summary: dict[str, Any]) -> str:
    has_gaps = summary["later"]["by"] in summary["missing"]
    instead = " in place of the groups" * bool(summary["group"])
    return f"{'fill its gaps and ' * has_gaps}give it to --time{instead}"


def _weakness_text(summary: dict[str, Any]) -> str:
    has_rare_class = summary["baseline"] * len(summary["classes"]) > _UNEVEN
    if summary["metric"] == "accuracy" and has_rare_class:
        cause = "; to find a rare class, add --optimize balanced-accuracy or --optimize f1"
    elif summary["extreme_row"]:  # no goal helps, since a prediction is a mean
        cause = (
            f": a few targets are extreme, as in row {summary['extreme_row']:,}; "
            "mend them, or predict their logarithm"
        )
    else:
        cause = ": these rows and columns say little of the target"
    return f"the model does not clearly beat its baseline{cause}"
