"""Records what each output was made from, so that a batch can resume and jobs can share a folder.

Each output has a receipt of its own, in a hidden folder beside it. It names the input, and holds the digest of the
output as it was written, which reveals later edits. A job marks the receipt as running, and adds the new output's
digest just before it replaces the old output. So the receipt matches the file on disk whenever the job is killed.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..formats.atomic import remove_leftovers, write_json
from ..formats.locks import holding
from ..formats.references import side_files
from ..solver.model.errors import TransferError

FOLDER = ".expression_transfer"
LOCK = "lock"
VERSION = 1


def digest(files: Iterable[Path], *values: object) -> str:
    """Return one SHA-256 of the files' contents and the values. Missing files are skipped."""
    total = hashlib.sha256(repr(values).encode(errors="backslashreplace"))
    for path in (path for path in files if path.is_file()):
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


def _relative(path: Path, folder: Path) -> str:
    try:  # Paths are relative, since a farm's machines may mount the folders in different places.
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # The path is on another Windows drive.
        return path.as_posix()


def _with_sheet_paths(outcome: dict[str, Any], convert: Callable[[Path], object]) -> dict[str, Any]:
    """Return a copy of an outcome in which the path of each character's contact sheet is converted."""
    outcome = dict(outcome)
    if "contact_sheet" in outcome:
        outcome["contact_sheet"] = str(convert(Path(outcome["contact_sheet"])))
    if "other_characters" in outcome:
        outcome["other_characters"] = [_with_sheet_paths(other, convert) for other in outcome["other_characters"]]
    return outcome


class Receipt:
    """The receipt of `output`. `file` is its input, or None for a scene that was never saved."""

    def __init__(self, file: Path | None, output: Path) -> None:
        self._file, self._output = file, output
        self._path = output.parent / FOLDER / f"{output.name}.json"
        self._stored = self._read()
        self._claim = {"version": VERSION, "input": _relative(file, output.parent) if file else ""}

    def _read(self) -> dict[str, Any]:
        try:
            stored = json.loads(self._path.read_bytes())
        except (OSError, ValueError):
            return {}
        return stored if isinstance(stored, dict) and stored.get("version") == VERSION else {}

    @contextmanager
    def held(self) -> Iterator[None]:
        """Lock the output, waiting for any other job that is writing it."""
        with holding(self._path.parent / LOCK, self._output.name) as is_alone:
            self._stored = self._read()
            if is_alone:
                remove_leftovers(self._output)
            yield

    def _check_owner(self) -> None:
        other = (self._output.parent / str(self._stored.get("input", ""))).resolve()
        if self._output.exists() and other.is_file() and not (self._file and other.samefile(self._file)):
            raise TransferError(
                f"{self._output} is the result of {other}. "
                "Give this target another --output, or replace that result with --force"
            )

    @property
    def was_interrupted(self) -> bool:
        return bool(self._stored.get("running"))

    @property
    def output_was_edited(self) -> bool:
        known = (self._stored.get("output"), self._stored.get("next_output"))
        return self._output.is_file() and digest([self._output]) not in known

    @property
    def lacks_side_file(self) -> bool:
        return not all((self._output.parent / name).is_file() for name in self._stored.get("side_files", ()))

    def changed_files(self) -> list[str]:
        """Return the names of the output and its side files, where they exist but are no longer as written."""
        changed = [self._output.name] if self.output_was_edited else []
        for name, known in self._stored.get("side_files", {}).items():
            if (path := self._output.parent / name).is_file() and digest([path]) != known:
                changed.append(name)
        return changed

    def _check_unedited(self) -> None:
        if self.output_was_edited:
            why = "was changed after it was written" if self._stored else "is there already, and no batch made it"
            raise TransferError(f"{self._output} {why}. Move it away, or replace it with --force")

    def finished_outcome(self, recipe: str) -> dict[str, Any] | None:
        """Return an earlier run's outcome, if its output exists and was made from the same files and options."""
        self._check_owner()
        if self._stored.get("recipe") != recipe or not self._output.is_file() or self.was_interrupted:
            return None
        reads: dict[str, str] = self._stored.get("reads", {})
        is_current = all(digest([self._output.parent / name]) == known for name, known in reads.items())
        if not is_current or "outcome" not in self._stored:
            return None
        return _with_sheet_paths(self._stored["outcome"], lambda sheet: self._output.parent / sheet.name)

    def start(self, force: bool) -> None:
        """Claim the output, unless it holds another input's result or somebody's work."""
        if not force:
            self._check_owner()
            self._check_unedited()
        self._write_running()

    def expect(self, written: Path, force: bool) -> None:
        """Record the digest of the scratch file that is about to replace the output."""
        if not force:
            self._check_unedited()  # Somebody may have saved it while the job ran.
        self._write_running(next_output=digest([written]))

    def _write_running(self, **more: str) -> None:
        is_ours = self._output.is_file() and not self.output_was_edited
        known = digest([self._output]) if is_ours else self._stored.get("output")
        write_json(self._path, self._claim | {"running": True, "output": known, **more})

    def finish(self, recipe: str, reads: Iterable[Path], outcome: dict[str, Any]) -> None:
        """Record the finished output. `reads` are the files that the input links to, such as its textures."""
        folder = self._output.parent
        beside = [path for path in side_files(self._output) if os.path.isfile(path)]
        made = {
            "recipe": recipe,
            "reads": {_relative(path, folder): digest([path]) for path in reads},
            "output": digest([self._output]),
            "side_files": {
                _relative(path, folder): digest([path])
                for path in beside
                if path.resolve().is_relative_to(folder.resolve())
            },
            "outcome": _with_sheet_paths(outcome, lambda sheet: sheet.name),
        }
        write_json(self._path, self._claim | made)

    def give_up(self) -> None:
        """Put the receipt back as it was, since the output was not touched."""
        if self._stored:
            write_json(self._path, self._stored)
        else:
            self._path.unlink(missing_ok=True)
