"""What an output in a folder was made from, so that a batch can resume, and jobs can share the folder.

Each output has a receipt of its own, in a hidden folder beside it. A job creates the receipt
before it starts, which claims the output's name, and completes it once the output is whole.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..formats.atomic import remove_leftovers, write_json
from ..solver.model.errors import TransferError

FOLDER = ".expression_transfer"
VERSION = 1


def digest(files: Iterable[Path], *values: object) -> str:
    """Changes with the content of any file, or with any value. A missing file counts as empty."""
    total = hashlib.sha256(repr(values).encode(errors="backslashreplace"))
    for path in (path for path in files if path.is_file()):
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


class Receipt:
    def __init__(self, file: Path, output: Path) -> None:
        self._file, self._output = file, output
        self._path = output.parent / FOLDER / f"{output.name}.json"
        self._stored = self._read()

    def _read(self) -> dict[str, Any]:
        try:
            stored = json.loads(self._path.read_bytes())
        except (OSError, ValueError):
            return {}
        return stored if isinstance(stored, dict) and stored.get("version") == VERSION else {}

    def _claim(self) -> dict[str, Any]:
        try:  # relative, since a farm's machines may mount the folders in different places
            name = os.path.relpath(self._file.resolve(), self._output.parent.resolve())
        except ValueError:  # on another drive
            name = str(self._file)
        return {"version": VERSION, "input": Path(name).as_posix()}

    def _check_owner(self) -> None:
        other = (self._output.parent / str(self._stored.get("input", self._file))).resolve()
        if other.is_file() and not other.samefile(self._file):
            raise TransferError(
                f"{self._output} is the result of {other}, which has the same name. "
                "Give this target another --output folder, or replace that result with --force"
            )

    @property
    def was_interrupted(self) -> bool:
        return bool(self._stored.get("running"))

    @property
    def output_was_edited(self) -> bool:
        return self._output.is_file() and self._stored.get("output") != digest([self._output])

    def finished_outcome(self, recipe: str) -> dict[str, Any] | None:
        """The outcome of an earlier run, if its output is there and was made from the same input and options."""
        self._check_owner()
        is_done = self._stored.get("recipe") == recipe and self._output.is_file() and not self.was_interrupted
        return self._stored.get("outcome") if is_done else None

    def start(self, force: bool) -> None:
        """Claim the output, unless it holds another input's result or somebody's work."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        claim = self._claim() | {"running": True}
        if not force and not self.was_interrupted and self.output_was_edited:
            why = "was changed after it was written" if self._stored else "is there already, and no batch made it"
            raise TransferError(f"{self._output} {why}. Move it away, or replace it with --force")
        try:
            with self._path.open("x", encoding="utf-8") as file:
                json.dump(claim, file)
        except FileExistsError:
            self._stored = self._read()
            if not force:
                self._check_owner()
            write_json(self._path, claim)
        remove_leftovers(self._output)

    def finish(self, recipe: str, outcome: dict[str, Any]) -> None:
        write_json(self._path, self._claim() | {"recipe": recipe, "output": digest([self._output]), "outcome": outcome})

    def give_up(self) -> None:
        """Put the receipt back as it was, since the output was not touched."""
        if self._stored:
            write_json(self._path, self._stored)
        else:
            self._path.unlink(missing_ok=True)
