"""Makes the built-in faces and packs the image network while pip builds the package, since Git does not hold them."""

from __future__ import annotations

import subprocess
import sys
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class MakePresets(BuildHookInterface):  # type: ignore[misc]  # hatchling is not among the checkers' packages
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        subprocess.run([sys.executable, "-m", "tools.presets"], cwd=self.root, check=True)
