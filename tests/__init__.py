"""A regular package, so that a stray `tests` among the installed packages cannot hide it."""
