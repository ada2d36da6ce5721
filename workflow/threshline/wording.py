"""Counts and long lists, worded for a message."""

from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    """`1 line`, or `1,200 lines`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def abridged(items: Iterable[object], most: int) -> str:
    """The first `most` items, and how many more there are."""
    texts = list(map(str, items))
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def listing(names: Iterable[str], most: int = 30) -> str:
    """Users' names, each in quotes."""
    return abridged((f'"{name}"' for name in names), most)
