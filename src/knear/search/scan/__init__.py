"""The prefiltered scan.

frames.py   how a metric's rows and radii look to a prefilter
coding.py   the coded points, and the shortlists that they leave
axes.py     the points' principal axes, and clusters along them
rotated.py  the points coded along those axes, and filtered in stages
engine.py   the search
"""
