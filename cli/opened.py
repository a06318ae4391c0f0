"""What the batch needs of a file that it has opened, and of the program that it runs in."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Generator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from ..formats.atomic import Approval
from ..pipeline.characters import Cast
from ..pipeline.clips import WeightsClip
from ..pipeline.faces import LoadedFace, Marks
from ..pipeline.marking import MarkedFace
from ..pipeline.options import Options
from ..pipeline.outlines import SavedOutlines
from ..pipeline.report import Report
from ..pipeline.takes import ImportedTake, Take
from ..pipeline.topology import Topology
from ..solver.model.arrays import Floats
from ..solver.model.checksums import checksum
from ..solver.model.result import Motion, Progress

Mesh = TypeVar("Mesh")


@dataclass(frozen=True, eq=False)
class Source:
    """A source as arrays, which outlast its file.

    found:   its marks that were detected.
    clips:   the animations of its keys, if they are to be carried over.
    library: a .blend with its `objects`, the head first, for the same purpose where the target is in Blender.
    """

    face: LoadedFace[Any]
    found: MarkedFace[Any] | None = None
    clips: Sequence[WeightsClip] = ()
    library: Path | None = None
    objects: Sequence[str] = ()

    def signature(self) -> list[object]:
        """Changes whenever the source does."""
        face = self.face.face
        named = {**face.marks, **face.keys}
        return [checksum(face.vertices, face.triangles, *named.values()), list(named), self.face.slider_ranges]


@dataclass(frozen=True, kw_only=True)
class Work(Options, Generic[Mesh]):
    """One transfer in an opened file. Each list of meshes is a head and then its parts.

    source: one that was read earlier, or its meshes in the same file.
    """

    targets: Sequence[Mesh]
    source: Source | Sequence[Mesh] = field(default_factory=list)
    animation: bool = False
    link_parts: bool = True
    correctives: bool = False


class Opened(ABC, Generic[Mesh]):
    """A file's meshes, with the marks and keys that they have been given so far."""

    @abstractmethod
    def meshes(self) -> list[Mesh]:
        """All that can be a head or a part."""

    def in_use(self, meshes: Sequence[Mesh]) -> list[Mesh]:
        """Less the backups and old versions."""
        return list(meshes)

    def gaze(self) -> str:
        """What the file says turns the eyeballs."""
        return Options.gaze

    @abstractmethod
    def find_cast(self, meshes: Sequence[Mesh], role: str) -> Cast[Mesh, Any]:
        """The heads among them. Nothing is marked."""

    @abstractmethod
    def left_out_notes(self, taken: Collection[Mesh]) -> Sequence[str]:
        """Names the meshes that belong to none of the `taken` meshes' characters."""

    @abstractmethod
    def find(self, name: str) -> Mesh: ...

    @abstractmethod
    def topology(self, mesh: Mesh) -> Topology: ...

    @abstractmethod
    def key_names(self, meshes: Sequence[Mesh]) -> list[str]: ...

    @abstractmethod
    def marks(self, mesh: Mesh) -> Marks: ...

    @abstractmethod
    def set_marks(self, mesh: Mesh, marks: Marks) -> None:
        """Make these its only marks."""

    @abstractmethod
    def keep_found_marks(self, marked: MarkedFace[Any]) -> None: ...

    @abstractmethod
    def is_marked_head(self, mesh: Mesh) -> bool: ...

    @abstractmethod
    def parts_of(self, head: Mesh, candidates: Sequence[Mesh], rivals: Sequence[Mesh]) -> list[Mesh]:
        """The candidates that sit in or on the head, rather than a rival head."""

    @abstractmethod
    def read_face(
        self, meshes: Sequence[Mesh], *, keys: bool = False, expressions: Collection[str] = ()
    ) -> LoadedFace[Any]:
        """With `keys` as a source, or else as its standing keys shape it, of which `expressions` are none."""

    @abstractmethod
    def read_motion(self, face: LoadedFace[Any], name: str) -> Motion: ...

    @abstractmethod
    def read_clips(self, meshes: Sequence[Mesh]) -> list[WeightsClip]: ...

    @abstractmethod
    def in_world(self, mesh: Mesh) -> Floats:
        """Its vertices at rest, with Z up."""

    @abstractmethod
    def outlines(self, mesh: Mesh) -> SavedOutlines | None: ...

    @abstractmethod
    def open_face(self, meshes: Sequence[Mesh], saved: SavedOutlines | None, teeth: bool) -> str:
        """Open a sealed head, given with its parts, and say what was made. The head has to be looked up anew."""

    @abstractmethod
    def transfer(self, work: Work[Mesh]) -> Generator[Progress, None, Report]:
        """Make the keys, and put them on the meshes."""

    @abstractmethod
    def add_take(self, meshes: Sequence[Mesh], take: Take) -> ImportedTake:
        """Animate a head and its parts, beside any animation that they have."""

    @abstractmethod
    def save(self, targets: Sequence[Mesh], path: Path, approve: Approval) -> list[str]:
        """Write all of the file, whole or not at all. Returns notes on what was left out."""

    @abstractmethod
    def reads(self) -> list[Path]:
        """The further files that it links to."""

    @abstractmethod
    def missing_textures(self) -> list[str]: ...
