"""Array types."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

# numpy's own stubs lose the precision through most operations, so these only tell the reader.
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[Any]
Scalar = TypeVar("Scalar", bound=np.generic)  # for functions that return the dtype that they are given
