"""Array types."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

# numpy's own stubs lose the precision through most operations, so these only tell the reader.
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[Any]
