"""Decides and checks every target's output path, before any work starts."""

from __future__ import annotations

import os
import unicodedata
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from glob import glob
from pathlib import Path

from ..formats.kinds import READABLE, WRITABLE, can_patch, files_in, is_gltf
from ..formats.mark_files import check_mark_file_path
from ..formats.references import side_files
from ..solver.model.errors import TransferError
from .host import Host
from .inputs import Inputs, identity, revision
from .report_file import check_report_path
from .takes import files_read, files_saved


@dataclass(frozen=True)
class Task:
    """One target. `file` is None for the open scene, and `output` is None if only a check or marks are asked for."""

    file: Path | None
    output: Path | None

    @property
    def sheet(self) -> Path | None:
        return self.output and self.output.with_name(self.output.name + ".png")

    def sheet_of(self, number: int) -> Path | None:
        """Return the path of the contact sheet for a file's character, counted from 1."""
        return self.sheet and (self.sheet if number == 1 else self.sheet.with_suffix(f".{number}.png"))


def _path_key(path: Path) -> str:
    """Return a key that is equal for two paths that Windows or macOS would take for one file."""
    return unicodedata.normalize("NFC", str(path)).casefold()


def _expand(paths: Iterable[Path]) -> list[Path]:
    """Expand folders and glob patterns to files, without duplicates. Windows' shells do not expand patterns."""
    files: list[Path] = []
    for path in paths:
        if path.is_dir():
            if not (inside := files_in(path, READABLE)):
                raise TransferError(f"There are no {', '.join(READABLE)} files in {path}")
            files += inside
        else:
            files += [path] if path.exists() else sorted(map(Path, glob(str(path)))) or [path]
    return list({file.resolve(): Path(os.path.normpath(file)) for file in files}.values())


def _output_names(files: Sequence[Path], chosen_format: str | None) -> list[Path]:
    """Return each output's relative path. Where names clash, the input's folders and then its suffix are added."""

    def suffix(file: Path) -> str:
        return f".{chosen_format}" if chosen_format else file.suffix if file.suffix.lower() in WRITABLE else ".glb"

    names = [Path(file.stem + suffix(file)) for file in files]
    groups: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        groups.setdefault(_path_key(name), []).append(index)
    for group in (group for group in groups.values() if len(group) > 1):
        parents = [files[index].parent for index in group]
        same_drive = len({parent.anchor for parent in parents}) == 1
        shared = len(Path(os.path.commonpath(parents)).parts) if same_drive else 1
        for index, parent in zip(group, parents, strict=True):
            names[index] = Path(*parent.parts[shared:], names[index])
    uses = Counter(map(_path_key, names))
    return [
        name if uses[_path_key(name)] == 1 or name.name == file.name else name.with_name(file.name + name.suffix)
        for file, name in zip(files, names, strict=True)
    ]


def _tasks(options: Namespace, open_file: Path | None) -> list[Task]:
    files = _expand(options.target_file or ())
    if options.save_marks and len(files) > 1:
        raise TransferError("--save-marks takes one target")
    first = files[0] if files else None
    if not options.output and not options.in_place:
        if options.save_marks or options.check:
            return [Task(file, None) for file in files] or [Task(None, None)]
        raise TransferError("Say where to write with --output, a file or a folder")
    output = Path(options.output).expanduser().absolute() if options.output else None
    if output and output.suffix.lower() in READABLE and not _is_folder(output, options.output):
        return [Task(first, _single_output(output, len(files), options.format))]
    named = files or ([open_file] if open_file else [])
    if not named:
        raise TransferError("The open scene has no name, so --output must name a file, such as out.blend")
    if output is None:
        outputs = [file.parent / _output_names([file], options.format)[0] for file in named]
    else:
        _check_folder(output, options.output, len(named))
        outputs = [output / name for name in _output_names(named, options.format)]
    return [Task(file if files else None, path) for file, path in zip(named, outputs, strict=True)]


def _through_link(task: Task) -> Task:
    """Rig a link in place under the real file's path, since that is where its buffers and textures are linked from."""
    if task.file and task.output and task.file.is_symlink() and identity(task.file) == identity(task.output):
        real = task.file.resolve()
        if real.suffix.lower() == task.file.suffix.lower() in (".gltf", ".blend"):
            return Task(real, real)
    return task


def _single_output(output: Path, count: int, chosen_format: str | None) -> Path:
    if count > 1:
        raise TransferError(f"--output must be a folder for {count} targets, not the file {output.name}")
    if output.suffix.lower() not in WRITABLE:
        raise TransferError(f"OBJ files hold no shape keys. Let --output end in one of {', '.join(WRITABLE)}")
    if chosen_format and output.suffix.lower() != f".{chosen_format}":
        raise TransferError(f"--format {chosen_format} contradicts the name {output.name}")
    return output


def _is_folder(path: Path, typed: str) -> bool:
    return path.is_dir() or typed.endswith(("/", os.sep))


def _check_folder(folder: Path, typed: str, count: int) -> None:
    if folder.is_file() or (count == 1 and folder.suffix[1:].isalpha() and not _is_folder(folder, typed)):
        raise TransferError(f"--output must end in one of {', '.join(WRITABLE)}, or be a folder ending in /: {typed}")


def _inputs(options: Namespace, host: Host, tasks: Sequence[Task]) -> Inputs:
    source_files = [options.source_file]
    if options.source_file and options.source_file.is_dir():
        source_files = files_in(options.source_file, (".obj",))
    inputs = Inputs(revision(host.scene_file) if host.scene_file and options.in_place else None)
    inputs.add(host.scene_file, host.scene_reads())
    mark_files = [options.source_marks, *(options.marks or ())]
    for path in (*source_files, *mark_files, *files_read(options), *(task.file for task in tasks)):
        inputs.add(path, side_files(path) if path else ())
    return inputs


def _check_formats(options: Namespace, file: Path | None, output: Path) -> None:
    """Refuse options that the output's format cannot hold. `file` is None for a scene that was never saved."""
    suffix = output.suffix.lower()
    if suffix == ".vrm" and not (file and is_gltf(file)):
        raise TransferError(f"{output.name} can be made only from a VRM. Export one with Blender's VRM add-on first")
    if options.join_parts and suffix != ".fbx":
        raise TransferError(f"--join-parts is for FBX, and the output is {output.name}. Add --format fbx")
    if options.correctives and suffix != ".blend":
        raise TransferError(f"--correctives needs drivers, which only a .blend keeps, and the output is {output.name}")
    is_kept = file is not None and (can_patch(file, output) or file.suffix.lower() == suffix == ".blend")
    is_kept &= not (options.open_face and suffix == ".fbx")
    if file and (options.join_parts or not is_kept) and (not options.output or identity(file) == identity(output)):
        raise TransferError(
            f"{file.name} would go through Blender's exporter, which does not keep all of it, so that is not done "
            "in place. Write elsewhere with --output"
        )


def plan_tasks(options: Namespace, host: Host) -> tuple[list[Task], Inputs]:
    """Return the tasks and the files that they read. Refuse a plan that writes a file twice, or over an input."""
    open_file = host.scene_file
    if not options.target_file:
        host.check_can_do(None, None)
    tasks = [_through_link(task) for task in _tasks(options, open_file)]
    if len(tasks) == 1:  # In a larger batch, an impossible task fails without stopping the others.
        host.check_can_do(tasks[0].file, tasks[0].output)
    for task in tasks:
        if task.output:
            _check_formats(options, task.file or open_file, task.output)
    inputs = _inputs(options, host, tasks)
    writes: list[tuple[Path | None, Path | None]] = [(options.report, None), (options.save_marks, None)]
    writes += [(path, None) for path in files_saved(options)]
    for task in tasks:
        writes += [(task.output, task.file or open_file), (task.sheet if options.contact_sheet else None, None)]
    written: set[str] = set()
    for path, own_input in ((path, own_input) for path, own_input in writes if path):
        is_own = own_input is not None and identity(path) == identity(own_input)
        if is_own and not options.in_place:
            raise TransferError(f"{path} is an input. Write elsewhere, or pass --in-place")
        inputs.check_writable(path, own_input if is_own else None)
        if _path_key(path) in written:
            raise TransferError(f"Two results would be written to {path}. Rename one of them")
        if path.is_dir():
            raise TransferError(f"{path} is a folder, where a file is to be written")
        written.add(_path_key(path))
    if options.report:
        check_report_path(options.report, options.force)
    if options.save_marks:
        check_mark_file_path(options.save_marks, options.force)
    return tasks, inputs
