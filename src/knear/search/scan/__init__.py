"""The prefiltered scan: coding.py codes the points, and engine.py searches them."""
