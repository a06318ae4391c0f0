"""What the batch needs of a file that it has opened, besides the arrays that the pipeline reads."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..formats.atomic import Approval
from ..pipeline.options import Options
from ..pipeline.performances.clips import WeightsClip
from ..pipeline.performances.takes import ImportedTake, Take
from ..pipeline.stores.faces import LoadedFace
from ..pipeline.stores.outlines import SavedOutlines
from ..pipeline.stores.store import StoredMesh
from ..solver.model.checksums import checksum

if TYPE_CHECKING:  # These load scipy.
    from ..pipeline.fitting import FitReport
    from ..pipeline.transfer import Solved


@dataclass(frozen=True, eq=False)
class Source:
    """A source that has been read.

    clips:   the animations of its keys, if they are to be carried over.
    library: a .blend with its `objects`, the head first, from which a target in Blender copies the animation.
    """

    face: LoadedFace
    clips: Sequence[WeightsClip] = ()
    library: Path | None = None
    objects: Sequence[str] = ()

    def signature(self) -> list[object]:
        """Return values that change whenever the source does."""
        face = self.face.face
        named = {**face.marks, **face.keys}
        return [checksum(face.vertices, face.triangles, *named.values()), list(named), self.face.slider_ranges]


class Opened(ABC):
    """A file's meshes, with the marks and keys that they have been given so far."""

    @abstractmethod
    def meshes(self) -> list[StoredMesh]:
        """Return every mesh that can be a head or a part."""

    def in_use(self, meshes: Sequence[StoredMesh]) -> list[StoredMesh]:
        """Return the meshes that are in use, which in Blender are those outside excluded collections."""
        return list(meshes)

    @abstractmethod
    def in_other_scenes(self) -> list[str]:
        """Return the names of the meshes that are not searched, because the file's main scene lacks them."""

    @abstractmethod
    def find(self, name: str) -> StoredMesh: ...

    @abstractmethod
    def read_clips(self, meshes: Sequence[StoredMesh]) -> list[WeightsClip]: ...

    @abstractmethod
    def outlines(self, mesh: StoredMesh) -> SavedOutlines | None: ...

    @abstractmethod
    def open_face(self, meshes: Sequence[StoredMesh], saved: SavedOutlines | None, teeth: bool | str) -> str:
        """Open a sealed head, given with its parts, and say what was made. The meshes have to be looked up anew."""

    @abstractmethod
    def write(self, solved: Solved, source: Source) -> None:
        """Give the meshes their keys, and on request the source's animation."""

    @abstractmethod
    def fit(self, head: StoredMesh, meshes: Sequence[StoredMesh], options: Options) -> FitReport:
        """Give the meshes the keys that the head has."""

    @abstractmethod
    def add_take(self, meshes: Sequence[StoredMesh], take: Take) -> ImportedTake:
        """Animate a head and its parts, beside any animation that they have."""

    def add_sound(self, path: Path) -> None:  # noqa: B027 (only a scene has a timeline)
        """Play a sound from the first frame."""

    @abstractmethod
    def save(self, targets: Sequence[StoredMesh], path: Path, approve: Approval) -> list[str]:
        """Write the file, whole or not at all. Return notes on what was left out."""

    @abstractmethod
    def reads(self) -> list[Path]:
        """Return the files that it links to."""

    @abstractmethod
    def missing_textures(self) -> list[str]: ...
