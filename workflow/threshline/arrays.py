"""Names for the kinds of array that the stages exchange."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating]
Integers = NDArray[np.integer]
Flags = NDArray[np.bool_]
Names = NDArray[np.str_]


def evenly(items: Array, most: int) -> Array:
    """At most so many of the items, evenly spaced."""
    return items if len(items) <= most else items[np.arange(most) * len(items) // most]
