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
from ..pipeline.settings import Settings
from ..pipeline.stores.outlines import SavedOutlines
from ..pipeline.stores.reading import read_source
from ..solver.model.errors import TransferError
from .arguments import flag_of, make_parser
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
    *(
        "save_marks",
        "source_file",
        "source_marks",
        "marks",
        "take",
        "speech",
        "speech_text",
        "save_take",
        "preset",
        *SETTING_NAMES,
    ),
}
_TAKE_OPTIONS = (
    "take_neutral",
    "take_smoothing",
    "take_keep_sides",
    "take_rate",
    "take_regions",
    "take_strength",
    "take_bones",
)
_SPEECH_OPTIONS = ("speech_text", "speech_strength", "speech_emotion")
_WITH_TAKES = {"take", *_TAKE_OPTIONS, "speech", *_SPEECH_OPTIONS, "save_take", "life"}
# Any other option is about a transfer, and so does not go with --check.
_WITH_CHECK = {
    *("check", "target", "target_file", "target_parts", "marks", *_WITH_TAKES, "output", "format"),
    *("join_parts", "in_place", "force", "jobs", "worker", "report", "strict", "contact_sheet", "remove_marks"),
}
_WITH_FIT = {
    *("fit_meshes", "target", "target_file", "overwrite", "link_parts", "output", "format", "in_place", "force"),
    *("jobs", "worker", "report", "strict"),
}


@dataclass(frozen=True, eq=False)
class Batch:
    """The options and inputs that all targets share.

    source:     None if each target's own file holds the source.
    scene_copy: a saved copy of the open scene, if that is the target and opening the source's file replaced it.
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
    takes: Sequence[Take]
    outlines: Sequence[SavedOutlines]

    @property
    def take(self) -> Take | None:
        """The take whose extremes are reviewed. Lines of speech all have much the same, so it is the longest."""
        return max(self.takes, key=lambda take: take.seconds, default=None)

    @property
    def measures(self) -> bool:
        options = self.options
        return bool(options.report or options.strict or options.check) and not options.fit_meshes


def prepare(options: Namespace, inputs: Inputs, host: Host, scratch: Path) -> Batch:
    _refuse_unused_options(options)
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
        {name: value for name, value in sorted(_given(options).items()) if name not in _NOT_IN_RECIPE},
    )
    return Batch(options, settings, source_choice, target_choice, inputs, source, scene_copy, recipe, takes, outlines)


def saves_only_takes(options: Namespace) -> bool:
    return bool(options.save_take) and _given(options).keys() <= {*_WITH_TAKES, "force", "strict", "jobs"}


def save_only_takes(options: Namespace) -> dict[Path, Take]:
    """Do --save-take without a target, and return each file with its take."""
    _refuse_unused_options(options)
    inputs = Inputs()
    for path in files_read(options):
        inputs.add(path)
    takes = make_takes(options, inputs)
    return dict(zip(save_takes(options, takes), takes, strict=True))


def bakes_poses(options: Namespace) -> bool:
    """Tell whether the source is the target itself, whose poses then become its keys."""
    return bool(options.poses and options.source and options.source == options.target and not options.source_file)


def _given(options: Namespace) -> dict[str, object]:
    """Return the options that are not at their defaults."""
    defaults = vars(make_parser().parse_args([]))
    return {name: value for name, value in vars(options).items() if value != defaults[name]}


def _refuse_unused_options(options: Namespace) -> None:
    """Refuse an option that would have no effect, since it is probably a mistake."""
    given = _given(options)
    if not options.take and (unused := [name for name in given if name in _TAKE_OPTIONS]):
        raise TransferError(f"{flag_of(unused[0])} needs --take")
    if not options.speech and (unused := [name for name in given if name in _SPEECH_OPTIONS]):
        raise TransferError(f"{flag_of(unused[0])} needs --speech")
    if options.take and options.speech:
        raise TransferError("--take does not go with --speech. Add one clip, and then the other to the result")
    if not (options.take or options.speech) and (unused := [name for name in given if name in ("save_take", "life")]):
        raise TransferError(f"{flag_of(unused[0])} needs --speech or --take")
    if (options.teeth or options.no_teeth) and not options.open_face:
        raise TransferError(f"{'--teeth' if options.teeth else '--no-teeth'} needs --open-face")
    if options.check and (unused := [name for name in given if name not in _WITH_CHECK]):
        raise TransferError(f"--check transfers nothing, so it does not go with {flag_of(unused[0])}")
    if options.fit_meshes and (unused := [name for name in given if name not in _WITH_FIT]):
        raise TransferError(f"--fit-meshes transfers nothing, so it does not go with {flag_of(unused[0])}")
    if options.check and options.contact_sheet and not (options.output or options.in_place):
        raise TransferError("--contact-sheet needs --output, beside which it is saved")


def _shared_source(options: Namespace, choice: FaceChoice, inputs: Inputs, host: Host, scratch: Path) -> Source | None:
    if not options.source_file and not options.source:
        if options.source_parts or options.source_marks or options.poses:
            raise TransferError("--source-parts, --source-marks and --source-poses need --source or --source-file")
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
