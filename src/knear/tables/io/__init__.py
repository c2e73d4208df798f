"""Files to cells, and back.

Reading:
- `sources` tells a file's format, and loads workbooks and ARFF; `packed` undoes compression.
- `delimited` loads text, with `aligned` for columns that blanks separate; `parquet` loads Parquet.
- `layout` trims a loaded grid to its table, with `header` and `odd_rows`.
- `table` is the outcome, and `frame` its twin in memory; `base` is what the two share,
  with the `Dialect` that holds what the user says of a file.

Keeping: `store` is the scratch database, and `grid` a rectangle of cells in it.

Writing: `result` gathers a command's rows, which `output` and `workbook` write.
"""
