"""The prefiltered scan.

frames.py  how a metric's rows and radii look to a prefilter
coding.py  the coded points, and the shortlists that they leave
engine.py  the search
"""
