"""The last look at an output and its side files, before they replace anything."""

from __future__ import annotations

import filecmp
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ..formats.references import side_files
from ..solver.model.errors import TransferError
from .inputs import Inputs, identity
from .receipts import Receipt


@dataclass(frozen=True)
class OutputGuard:
    """For one output. One that is written `in_place_of` its input has no receipt."""

    output: Path
    inputs: Inputs
    receipt: Receipt | None
    in_place_of: Path | None
    force: bool

    def __call__(self, files: Mapping[Path, Path]) -> None:
        """A `formats.atomic.Approval`. A side file may replace only its like, or one of the output's earlier ones."""
        earlier = {identity(path) for path in side_files(self.output)}
        for path, written in files.items():
            if path.is_file() and not filecmp.cmp(path, written, shallow=False):
                self.inputs.check_writable(path, self.in_place_of)
                if path != self.output and identity(path) not in earlier and not self.force:
                    raise TransferError(
                        f"{path} is there already, and is no part of {self.output.name}. "
                        "Move it away, or replace it with --force"
                    )
        if self.receipt:
            self.receipt.expect(files[self.output], self.force)
