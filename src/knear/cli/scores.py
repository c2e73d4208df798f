"""Scores in words, for the terminal and the report alike."""

from typing import Any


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
