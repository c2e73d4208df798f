"""An index that points can be added to and removed from.

- `index.py`: `DynamicIndex`, which checks input and lets one thread at a time make a change
- `ids.py`: checks of the caller's ids
- `segment.py`: one immutable index, with its points' ids and a mask of the removed ones
- `segments.py`: all the points at one moment, and when segments merge
- `engine.py`: a search of every segment, and the merge of their answers
- `saving.py`: the file format
"""

from knear.dynamic.index import DynamicIndex

__all__ = ["DynamicIndex"]
