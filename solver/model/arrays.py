"""Array types. They fix the kind of number and leave its precision open, as numpy's stubs do in most operations."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
AnyArray = NDArray[Any]  # for data whose dtype is only known at run time, such as a file's
Scalar = TypeVar("Scalar", bound=np.generic)  # for functions that return the dtype that they are given
