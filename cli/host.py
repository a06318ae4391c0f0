"""The program that the batch runs in. `Host` is plain Python, and `in_blender.Blender` extends it."""

from __future__ import annotations

import sys
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..formats import pictures
from ..formats.kinds import GLTF, check_readable, is_gltf
from ..pipeline.stores.store import StoredMesh
from ..solver.model.arrays import Floats
from ..solver.model.errors import TransferError
from .arguments import BLENDER_COMMAND
from .opened import Opened, Source

if TYPE_CHECKING:
    from ..solver import Solver


class Host:
    """Opens files for a batch. `scene_file` is the file of the scene that was open when the command started."""

    scene_file: Path | None = None

    @cached_property
    def solver(self) -> Solver:
        """One solver does all targets, so that their source is analysed once."""
        from ..solver import Solver  # This loads scipy.

        return Solver()

    def scene_reads(self) -> list[Path]:
        """Return the files that the open scene links to."""
        return []

    def has_object(self, name: str) -> bool:
        """Tell whether the open scene has an object of this name."""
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
        """Open a target. `file` is None for the open scene, and `output` is None if nothing will be written."""
        from .in_file import OpenedFile  # This loads scipy.

        self.check_can_do(file, output)
        assert file is not None
        check_readable(file)
        return OpenedFile(file)

    def open_source(self, path: Path | None, name: str | None, animated: bool) -> tuple[Opened, str | None]:
        """Open a source, and return it with the name of its head. For a folder of OBJ files, that is a file's name."""
        return self.open_target(path, None), name

    def keep_animation(self, source: Source, meshes: list[StoredMesh], scratch: Path) -> Source:
        """Return the source with whatever else the targets need in order to copy its animation."""
        return source

    def saved_presets(self) -> dict[str, Path]:
        """Return the files of the panel's presets, under both their file names and their display names."""
        return {}

    def lettering(self, text: str, width: int, height: int) -> Floats:
        return pictures.lettering(text, width, height)

    def command(self) -> list[str] | None:
        """Return the arguments that start this command in another process, or None if it cannot be started."""
        package = __name__.rsplit(".", 2)[0]
        # The package is loaded by its path, since it need not be on the new process's `sys.path`.
        start = (
            "import importlib.util as u, sys; s = u.spec_from_file_location(*sys.argv[1:3]); del sys.argv[1:3]; "
            "sys.modules[s.name] = u.module_from_spec(s); sys.exit(__import__(s.name + '.cli').cli.standalone())"
        )
        return [sys.executable, "-P", "-c", start, package, str(Path(__file__).parent.parent / "__init__.py")]
