"""What all targets of a batch share. It is read once, and outlasts the opening of each target's file."""

from __future__ import annotations

import tomllib
from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

from ..formats.mark_files import read_mark_file, read_marks_and_outlines
from ..formats.takes import read_take
from ..pipeline.built_in import built_in_face
from ..pipeline.marking import with_all_marks
from ..pipeline.outlines import SavedOutlines
from ..pipeline.settings import Settings
from ..pipeline.takes import Take
from ..solver.model.errors import TransferError
from .faces import FaceChoice, find_heads, find_parts, only_head
from .host import Host
from .inputs import Inputs
from .keys import key_options
from .opened import Source
from .presets import chosen_settings
from .receipts import digest

MANIFEST = Path(__file__).resolve().parent.parent / "blender_manifest.toml"
# The options that shape an output, besides the settings, the source and the mark files.
RECIPE_OPTIONS = (
    *("source", "source_parts", "target", "target_parts", "keys", "skip_keys", "strength", "platform"),
    *("overwrite_keys", "animation", "no_link_parts", "remove_marks", "join_parts", "gaze", "own_keys"),
)
TAKE_OPTIONS = ("take_neutral", "take_smoothing", "take_keep_sides")
TRANSFER_OPTIONS = (
    *("source", "source_file", "source_parts", "source_marks", "keys", "skip_keys", "strength", "platform"),
    *("overwrite_keys", "gaze", "animation", "no_link_parts", "preset", "save_marks", "open_face", "own_keys"),
    "correctives",
)


@dataclass(frozen=True, eq=False)
class Batch:
    """With no `source`, each target's own file holds the one that is named.

    scene_copy: of the open scene, if that is the target and the source's file has displaced it.
    recipe:     a digest of all this, for the receipts.
    """

    options: Namespace
    settings: Settings
    source_choice: FaceChoice
    target_choice: FaceChoice
    inputs: Inputs
    source: Source | None
    scene_copy: Path | None
    recipe: str
    take: Take | None
    outlines: Sequence[SavedOutlines]

    @property
    def measures(self) -> bool:
        return bool(self.options.report or self.options.strict or self.options.check)


def prepare(options: Namespace, inputs: Inputs, host: Host, scratch: Path) -> Batch:
    _refuse_idle_options(options)
    take = _read_take(options)
    source_marks = [read_mark_file(options.source_marks)] if options.source_marks else []
    source_choice = FaceChoice("source", options.source, options.source_parts, source_marks)
    saved = [read_marks_and_outlines(path) for path in options.marks or ()]
    marks, outlines = [meshes for meshes, _ in saved if meshes], [outlines for _, outlines in saved if outlines]
    if len(marks) < len(saved) and not options.open_face:
        raise TransferError("A mark file holds only outlines, which are for --open-face")
    target_choice = FaceChoice("target", options.target, options.target_parts, marks)
    settings, scene_copy = chosen_settings(options, host.saved_presets()), None
    if options.source_file and not options.target_file:
        host.copy_scene(scene_copy := scratch / "scene.blend")
    source = _shared_source(options, source_choice, inputs, host, scratch)
    if source:
        key_options(options, list(source.face.face.keys))  # a mistyped key is refused once, not for every target
    animated = options.source_file or host.scene_file if options.animation else None
    recipe = digest(
        [path for path in (*(options.marks or ()), options.source_marks, animated, options.take) if path],
        tomllib.loads(MANIFEST.read_text("utf-8"))["version"],
        source and source.signature(),
        settings,
        [getattr(options, name) for name in RECIPE_OPTIONS],
        *([getattr(options, name) for name in ("check", *TAKE_OPTIONS)] if take or options.check else ()),
        *(["open_face", options.no_teeth] if options.open_face else ()),
        *(["correctives"] if options.correctives else ()),
    )
    return Batch(options, settings, source_choice, target_choice, inputs, source, scene_copy, recipe, take, outlines)


def _refuse_idle_options(options: Namespace) -> None:
    """An option that would do nothing is more likely a slip than meant."""

    def first_given(names: Iterable[str]) -> str:
        given = (name for name in names if (value := getattr(options, name)) is not None and value is not False)
        return next(("--" + name.replace("_", "-") for name in given), "")

    if not options.take and (flag := first_given(TAKE_OPTIONS)):
        raise TransferError(f"{flag} needs --take")
    if options.no_teeth and not options.open_face:
        raise TransferError("--no-teeth needs --open-face")
    if options.check and (flag := first_given([*TRANSFER_OPTIONS, *(setting.name for setting in fields(Settings))])):
        raise TransferError(f"--check transfers nothing, so it does not go with {flag}")
    if options.check and options.contact_sheet and not (options.output or options.in_place):
        raise TransferError("--contact-sheet needs --output, beside which it is saved")


def _read_take(options: Namespace) -> Take | None:
    if not options.take:
        return None
    smoothing, swap_sides = options.take_smoothing or 0, not options.take_keep_sides
    return read_take(options.take, neutral=options.take_neutral, smoothing=smoothing, swap_sides=swap_sides)


def _shared_source(options: Namespace, choice: FaceChoice, inputs: Inputs, host: Host, scratch: Path) -> Source | None:
    if not options.source_file and not options.source:
        if options.source_parts or options.source_marks:
            raise TransferError("--source-parts and --source-marks need --source or --source-file")
        return Source(built_in_face())
    if not options.source_file and not (options.target_file and host.has_object(options.source)):
        return None
    opened, name = host.open_source(options.source_file, choice.head, options.animation)
    inputs.add(options.source_file or host.scene_file, opened.reads())
    head, found = only_head(opened, choice, find_heads(opened, replace(choice, head=name), opened.meshes()))
    meshes = [head, *find_parts(opened, choice, head, opened.meshes())]
    marked = with_all_marks(opened.read_face(meshes, keys=True), "source")
    face = replace(marked.loaded, pieces=())
    source = Source(face, replace(found or marked, loaded=face))
    if not options.animation:
        return source
    return host.keep_animation(replace(source, clips=opened.read_clips(meshes)), meshes, scratch)
