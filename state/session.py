"""Temporary interface state, which is not saved with the file."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..scene.context import viewports

if TYPE_CHECKING:
    from ..scene.editing.outlining import Outlining


@dataclass
class TaskStatus:
    """The running task that the progress bar shows."""

    fraction: float = 0.0
    stage: str = "Starting"
    is_cancelled: bool = False


@dataclass
class Session:
    """The running task, and what the last action left for the panel to show.

    notice:    the last action's message.
    culprits:  the vertices that the message is about, by object name.
    outlining: the outlines that are shown on a sealed face, which the panel offers to open.
    x_rayed:   the viewport in which a cure has turned X-Ray on.
    """

    task: TaskStatus | None = None
    notice: str = ""
    is_error: bool = False
    culprits: dict[str, list[int]] = field(default_factory=dict)
    outlining: Outlining | None = None
    x_rayed: object = None

    def tell(self, notice: str = "", *, is_error: bool = False) -> None:
        """Replace the notice, and clear everything that belonged to the previous one."""
        self.notice, self.is_error, self.culprits, self.outlining = notice, is_error, {}, None


session = Session()


def redraw(*, only_sidebar: bool = False) -> None:
    """Tag the 3D viewports for a redraw. `only_sidebar` spares a progress bar the cost of drawing a heavy scene."""
    for region in (region for area in viewports() for region in area.regions):
        if region.type == "UI" or not only_sidebar:
            region.tag_redraw()
