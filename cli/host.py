"""The program that the batch runs in. This one is a plain Python, and `in_blender` has the other."""

from __future__ import annotations

import sys
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..formats import pictures
from ..formats.kinds import GLTF, check_readable, is_gltf
from ..pipeline.store import StoredMesh
from ..solver.model.arrays import Floats
from ..solver.model.errors import TransferError
from .arguments import BLENDER_COMMAND
from .opened import Opened, Source

if TYPE_CHECKING:
    from ..solver import Solver


class Host:
    """`scene_file` is the file of the scene that was open when the command started."""

    scene_file: Path | None = None

    @cached_property
    def solver(self) -> Solver:
        """One solver does all targets, so that their source is analysed once."""
        from ..solver import Solver  # This loads scipy.

        return Solver()

    def scene_reads(self) -> list[Path]:
        """The further files that the open scene links to."""
        return []

    def has_object(self, name: str) -> bool:
        """Whether the open scene has."""
        return False

    def copy_scene(self, path: Path) -> None:
        """Save the open scene, before another file displaces it."""

    def check_can_do(self, file: Path | None, output: Path | None) -> None:
        if file is None:
            raise TransferError("Name the files to work on with --target-file")
        for path in (file, output):
            if path and not is_gltf(path):
                raise TransferError(
                    f"{path.name} needs Blender, as do all but {', '.join(GLTF)} files. "
                    f"Use `{BLENDER_COMMAND}` with the same options"
                )

    def open_target(self, file: Path | None, output: Path | None, join_parts: bool = False) -> Opened:
        """`file` is None for the open scene, and `output` where nothing will be written."""
        from .in_file import OpenedFile  # loads scipy

        self.check_can_do(file, output)
        assert file is not None
        check_readable(file)
        return OpenedFile(file)

    def open_source(self, path: Path | None, name: str | None, animated: bool) -> tuple[Opened, str | None]:
        """Also gives the name of its head, which a folder decides."""
        return self.open_target(path, None), name

    def keep_animation(self, source: Source, meshes: list[StoredMesh], scratch: Path) -> Source:
        """The source with what else targets need to take over its animation."""
        return source

    def saved_presets(self) -> dict[str, Path]:
        """Those of the panel, under each name that they go by."""
        return {}

    def lettering(self, text: str, width: int, height: int) -> Floats:
        return pictures.lettering(text, width, height)

    def command(self) -> list[str] | None:
        """What starts this command in another process, if anything does."""
        package = __name__.rsplit(".", 2)[0]
        # By its place, since this Python need not have it on its path.
        start = (
            "import importlib.util as u, sys; s = u.spec_from_file_location(*sys.argv[1:3]); del sys.argv[1:3]; "
            "sys.modules[s.name] = u.module_from_spec(s); sys.exit(__import__(s.name + '.cli').cli.standalone())"
        )
        return [sys.executable, "-P", "-c", start, package, str(Path(__file__).parent.parent / "__init__.py")]
