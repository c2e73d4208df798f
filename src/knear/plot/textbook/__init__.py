"""Pictures of a textbook tree and of a search through it.

space     the partition of space, and the query's ball
cells     which part of space to show, and the boxes in it
labels    where to write each point's name
diagram   the tree as nodes and edges
replay    the state of each node part-way through a search
stepper   both pictures side by side, and the page that steps through a search
"""
