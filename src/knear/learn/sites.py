"""The former name of `unique`."""

from knear.learn.unique import UniquePoints as Sites

__all__ = ["Sites"]
