"""Reads what all targets of a batch share. It is held as plain data, so it survives the opening of each target."""

from __future__ import annotations

import tomllib
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..formats.mark_files import read_mark_file, read_marks_and_outlines
from ..pipeline.built_in import built_in_face
from ..pipeline.marking import with_all_marks
from ..pipeline.performances.takes import Take
from ..pipeline.settings import TransferSettings
from ..pipeline.stores.outlines import SavedOutlines
from ..pipeline.stores.reading import read_source
from ..solver.model.errors import TransferError
from .combinations import bakes_poses, check_combination, given_options
from .faces import FaceChoice, detected_on, find_heads, find_parts, only_head
from .host import Host
from .inputs import Inputs
from .keys import transfer_options
from .opened import Source
from .presets import SETTING_NAMES, chosen_settings
from .receipts import digest
from .takes import files_read, make_takes, save_takes

MANIFEST = Path(__file__).resolve().parent.parent / "blender_manifest.toml"
# Every option shapes the output, and so enters its receipt, except for these. Files enter by their content, and the
# settings by their values.
_NOT_IN_RECIPE = {
    *("target_file", "output", "format", "in_place", "force", "jobs", "worker", "report", "strict", "contact_sheet"),
    *("save_marks", "source_file", "source_marks", "marks", "take", "speech", "speech_text", "save_take", "preset"),
    *SETTING_NAMES,
}


@dataclass(frozen=True, eq=False)
class Batch:
    """The options and inputs that all targets share.

    source:     None if each target's own file holds the source.
    scene_copy: a saved copy of the open scene, if that is the target and opening the source's file replaced it.
    recipe:     a digest of all this, for the receipts.
    """

    options: Namespace
    settings: TransferSettings
    source_choice: FaceChoice
    target_choice: FaceChoice
    inputs: Inputs
    source: Source | None
    scene_copy: Path | None
    recipe: str
    takes: Sequence[Take]
    outlines: Sequence[SavedOutlines]

    @property
    def take(self) -> Take | None:
        """The take whose extremes are reviewed. Of several lines of speech, the longest stands for all."""
        return max(self.takes, key=lambda take: take.seconds, default=None)

    @property
    def measures(self) -> bool:
        options = self.options
        return bool(options.report or options.strict or options.check) and not options.fit_meshes


def prepare(options: Namespace, inputs: Inputs, host: Host, scratch: Path) -> Batch:
    check_combination(options)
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
        transfer_options(options, settings, list(source.face.face.keys))  # This refuses a mistyped key just once.
    takes = make_takes(options, inputs)
    save_takes(options, takes)
    animated = options.source_file or host.scene_file if options.animation else None
    recipe = digest(
        [path for path in (*(options.marks or ()), options.source_marks, animated, *files_read(options)) if path],
        tomllib.loads(MANIFEST.read_text("utf-8"))["version"],
        source and source.signature(),
        settings,
        *(take.name for take in takes if options.speech),
        {name: value for name, value in sorted(given_options(options).items()) if name not in _NOT_IN_RECIPE},
    )
    return Batch(options, settings, source_choice, target_choice, inputs, source, scene_copy, recipe, takes, outlines)


def _shared_source(options: Namespace, choice: FaceChoice, inputs: Inputs, host: Host, scratch: Path) -> Source | None:
    """Read the source that all targets share, or return None if each target's own file holds it."""
    if not options.source_file and not options.source:
        return Source(built_in_face())
    if not options.source_file and (
        bakes_poses(options) or not (options.target_file and host.has_object(options.source))
    ):
        return None
    opened, name = host.open_source(options.source_file, choice.head, bool(options.animation or options.poses))
    inputs.add(options.source_file or host.scene_file, opened.reads())
    found = find_heads(opened, replace(choice, head=name), opened.meshes())
    head = only_head(choice, found)
    meshes = [head, *find_parts(opened, choice, head, opened.meshes())]
    face = replace(read_source(meshes, options.poses), detected=detected_on(found, head))
    source = Source(with_all_marks(face, "source").detached())
    if not options.animation:
        return source
    return host.keep_animation(replace(source, clips=opened.read_clips(meshes)), meshes, scratch)
