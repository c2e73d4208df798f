"""What a column means. The rules see only a `BaseTable`, so a frame reads as its file does.

features       a column's description, and its values as coordinates
cells          cells as values, once for each spelling
numbers, dates, categories, vectors    how each kind is written
missing        the user's markers of a missing cell, and numbers that may be such markers
reader         the values of some features, from the columns of a table
inference      the kind of each column of a training table
drop_reasons   ids, constants and other columns of no use
target         the task and the classes
selection      the rows and columns that a model learns from, which `dataset` holds
known          new tables and records, under the features that a model knows
"""
