"""Pictures of a textbook tree and of a search through it.

scene     which part of space a step shows, and where everything in it lies
replay    the state of each node part-way through a search
labels    each point's name, and where to write it
space     the partition of space and the query's ball, in Matplotlib
diagram   the tree as nodes and edges, in Matplotlib
stepper   both pictures side by side, and the page that steps through a search
frames    each step of that page as plain data, which stepper.js paints at the screen's own size
"""
