"""Tells what the given options ask for together, and refuses those that do not go together."""

from __future__ import annotations

from argparse import Namespace

from ..solver.model.errors import TransferError
from .arguments import flag_of, make_parser

_TAKE = (
    "take_neutral",
    "take_smoothing",
    "take_keep_sides",
    "take_rate",
    "take_regions",
    "take_strength",
    "take_bones",
)
_SPEECH = ("speech_text", "speech_strength", "speech_emotion")
# Each of these options has no effect without one of the others beside it.
_NEEDS = {
    **dict.fromkeys(_TAKE, ("take",)),
    **dict.fromkeys(_SPEECH, ("speech",)),
    **dict.fromkeys(("save_take", "life"), ("speech", "take")),
    **dict.fromkeys(("teeth", "no_teeth"), ("open_face",)),
}
_ANIMATION = ("take", *_TAKE, "speech", *_SPEECH, "save_take", "life")
_ALWAYS = ("target", "target_file", "output", "format", "in_place", "force", "jobs", "worker", "report", "strict")
# These two options transfer nothing, and each allows only the options beside it.
_ALLOWS = {
    "check": (*_ALWAYS, *_ANIMATION, "target_parts", "marks", "join_parts", "contact_sheet", "remove_marks"),
    "fit_meshes": (*_ALWAYS, "overwrite", "link_parts"),
}


def given_options(options: Namespace) -> dict[str, object]:
    """Return the options that are not at their defaults."""
    defaults = vars(make_parser().parse_args([]))
    return {name: value for name, value in vars(options).items() if value != defaults[name]}


def saves_only_takes(options: Namespace) -> bool:
    """Tell whether --save-take is given with no target."""
    return bool(options.save_take) and given_options(options).keys() <= {*_ANIMATION, "force", "strict", "jobs"}


def bakes_poses(options: Namespace) -> bool:
    """Tell whether the source is the target itself, whose poses then become its keys."""
    return bool(options.poses and options.source and options.source == options.target and not options.source_file)


def check_combination(options: Namespace) -> None:
    """Refuse an option that would have no effect, since it is probably a mistake."""
    given = given_options(options)
    for name, needed in _NEEDS.items():
        if name in given and given.keys().isdisjoint(needed):
            raise TransferError(f"{flag_of(name)} needs {' or '.join(map(flag_of, needed))}")
    if options.take and options.speech:
        raise TransferError("--take does not go with --speech. Add one clip, and then the other to the result")
    for mode, allowed in _ALLOWS.items():
        if mode in given and (unused := [name for name in given if name not in (mode, *allowed)]):
            raise TransferError(f"{flag_of(mode)} transfers nothing, so it does not go with {flag_of(unused[0])}")
    if options.check and options.contact_sheet and not (options.output or options.in_place):
        raise TransferError("--contact-sheet needs --output, beside which it is saved")
    if (options.source_parts or options.source_marks or options.poses) and not (options.source or options.source_file):
        raise TransferError("--source-parts, --source-marks and --source-poses need --source or --source-file")
