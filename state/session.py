"""What lasts only until the next action, and so is not saved with the file."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..scene.editing.context import current

if TYPE_CHECKING:
    from ..scene.editing.outlining import Outlining


@dataclass
class Task:
    """Work that is under way behind the progress bar."""

    fraction: float = 0.0
    stage: str = "Starting"
    is_cancelled: bool = False


@dataclass
class Session:
    """`notice` is what the last action has to say, and `culprits` are the vertices it is about, by object name.

    `wanted` is the name of a head and the opening that was not found on it, which the artist can point at.
    `offers_opening` says that the head may be sealed, and `outlining` holds the outlines that are being placed.
    """

    task: Task | None = None
    notice: str = ""
    is_error: bool = False
    culprits: dict[str, list[int]] = field(default_factory=dict)
    wanted: tuple[str, str] | None = None
    offers_opening: bool = False
    outlining: Outlining | None = None

    def tell(self, notice: str = "", *, is_error: bool = False) -> None:
        self.notice, self.is_error, self.culprits, self.wanted = notice, is_error, {}, None
        self.offers_opening = False


session = Session()


def redraw(*, only_sidebar: bool = False) -> None:
    """Have the 3D viewports drawn again. A heavy scene takes long to draw, and a progress bar does not need it."""
    areas = (area for window in current().window_manager.windows for area in window.screen.areas)
    for region in (region for area in areas if area.type == "VIEW_3D" for region in area.regions):
        if region.type == "UI" or not only_sidebar:
            region.tag_redraw()
