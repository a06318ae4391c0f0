"""Checks an output and its side files once more, just before they replace anything."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ..formats.references import changed_files, check_side_files
from ..solver.model.errors import TransferError
from .inputs import Inputs, revision
from .receipts import Receipt


@dataclass(frozen=True)
class OutputGuard:
    """The `formats.atomic.Approval` of one output.

    An output that replaces its own input has no receipt. `in_place_of` is then that input, and `read_revision` is its
    `revision` from before it was read.
    """

    output: Path
    inputs: Inputs
    force: bool
    receipt: Receipt | None = None
    in_place_of: Path | None = None
    read_revision: object = None

    def __call__(self, files: Mapping[Path, Path]) -> None:
        for path in changed_files(files):
            self.inputs.check_writable(path, self.in_place_of)
        if not self.force:
            check_side_files(self.output, files)
        if self.receipt:
            self.receipt.expect(files[self.output], self.force)
        if self.in_place_of and revision(self.in_place_of) != self.read_revision:
            raise TransferError(f"{self.in_place_of} was changed during the run, and is left as it is. Run it again")
