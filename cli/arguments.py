"""Builds the command line's parser. Flags for the settings and simple options are generated from their declarations."""

from __future__ import annotations

import argparse
from dataclasses import Field, fields
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from ..formats.kinds import WRITABLE
from ..pipeline.names.meanings import LEFT_OUT, meaning_of
from ..pipeline.names.platforms import platform_sets
from ..pipeline.options import MAX_STRENGTH, SIMPLE_OPTIONS
from ..pipeline.performances import manner
from ..pipeline.settings import TransferSettings
from ..solver.model.errors import TransferError
from ..solver.model.names import Teeth
from ..solver.model.threads import CORES

COMMAND, BLENDER_COMMAND = "expression-transfer", "blender -b -c expression_transfer"
WORKER_FLAG = "--worker"
MAX_JOBS = 1024
_MOST_DEFAULT_JOBS = 4  # Each job takes about 300 MB on an avatar, and several GB on a scan.
DESCRIPTION = """\
Carry every shape key of a source face onto one or many target heads. A glTF, VRM or
FBX file gets its keys added, and nothing else in it changes."""
IN_BLENDER = """
`blender -b [scene.blend] --python batch.py -- OPTIONS` is the same command."""
WITHOUT_BLENDER = f"""
Scenes, .blend, FBX and OBJ files need `{BLENDER_COMMAND}`, which has the same options."""

EPILOG = """\
examples:
  {command} --target-file avatar.vrm --output rigged.vrm
  {command} --source-file face.glb --target-file crowd/*.glb
      --marks crowd.json --platform oculus --output rigged/ --jobs 8 --report report.json
  {command} --target-file avatar.glb --speech line.wav --output talking.glb
  {command} --check --target-file avatars/ --strict
  blender -b scene.blend -c expression_transfer --source A --target B --output out.blend

exit status:
  0  every target was done       2  wrong options, and nothing was done
  1  at least one target failed  3  with --strict, a result needs a look"""


def _path(text: str) -> Path:
    """Make the path absolute, since Blender resolves a relative one against the open file."""
    return Path(text).expanduser().absolute()


def _strength(text: str) -> tuple[str, float]:
    pattern, _, factor = text.rpartition("=")
    try:
        if pattern and 0 <= float(factor) <= MAX_STRENGTH:
            return pattern, float(factor)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not KEY=FACTOR with a factor from 0 to {MAX_STRENGTH:g}")


def _own_key(text: str) -> tuple[str, str]:
    name, _, typed = text.rpartition("=")
    meaning = LEFT_OUT if typed.lower() == LEFT_OUT else meaning_of(typed)
    if not name or not meaning:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not NAME=MEANING, with a meaning such as blink, aa or {LEFT_OUT}"
        )
    return name, meaning


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= MAX_JOBS:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to {MAX_JOBS}")
    return int(text)


def _add_list(group: argparse._ArgumentGroup, flag: str, metavar: str, text: str, **options: object) -> None:
    group.add_argument(flag, **{"nargs": "+", "action": "extend", "metavar": metavar, "help": text, **options})  # type: ignore[arg-type]  # mixed keywords


def _add_faces(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("source (the built-in face with 52 ARKit keys, unless one is given)")
    group.add_argument("--source", metavar="NAME", help="the source's head; in a folder, the OBJ of the face at rest")
    group.add_argument(
        "--source-file",
        type=_path,
        metavar="PATH",
        help=".blend, .glb, .gltf, .vrm, .fbx, or a folder of one OBJ per key",
    )
    _add_list(group, "--source-parts", "NAME", "its further objects (default: those in or on the head)", nargs="*")
    group.add_argument("--source-marks", type=_path, metavar="JSON", help="a mark file for the source")

    group = parser.add_argument_group("targets (in the open scene, unless files are given)")
    group.add_argument("--target", metavar="NAME", help="the target's head (default: the marked mesh)")
    _add_list(group, "--target-file", "PATH", ".blend, .glb, .gltf, .vrm, .fbx or .obj, or folders of them", type=_path)
    _add_list(group, "--target-parts", "NAME", "its further objects (default: those in or on the head)", nargs="*")
    _add_list(group, "--marks", "JSON", "mark files; each head takes the first of its topology", type=_path)
    group.add_argument(
        "--open-face", action="store_true", help="first cut lids and lips into a sealed head, and fill its mouth"
    )
    _add_list(group, "--fit-meshes", "NAME", "give these meshes the keys that the head has, with no transfer")
    teeth = group.add_mutually_exclusive_group()
    teeth.add_argument(
        "--teeth", choices=list(map(str, Teeth)), help="what --open-face adds (default: to suit the face)"
    )
    teeth.add_argument("--no-teeth", action="store_true", help="the same as --teeth none")


def _add_keys(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("keys (a KEY is a name, or a pattern such as 'eye*')")
    _add_list(group, "--keys", "KEY", "transfer only these")
    _add_list(group, "--skip-keys", "KEY", "leave these out")
    _add_list(group, "--strength", "KEY=FACTOR", "scale the motion of keys", type=_strength)
    text = f"take a key of the target's for blink, aa, happy, jawOpen and so on, or for {LEFT_OUT}"
    _add_list(group, "--own-keys", "NAME=MEANING", text, type=_own_key)
    names = list(platform_sets())
    _add_list(group, "--platform", "NAME", f"add a platform's keys: {', '.join(names)}", type=str.lower, choices=names)
    for option in SIMPLE_OPTIONS:
        if "choices" in option.metadata:
            _add_setting(group, option)
        else:  # The flag switches it away from its default.
            text = _help_of(option)
            text = f"do not {text}" if option.default else text
            group.add_argument(
                flag_of(option.name), dest=option.name, action="store_const", const=not option.default, help=text
            )


def _add_review(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("review and takes")
    group.add_argument("--check", action="store_true", help="review the targets' own ARKit keys, with no transfer")
    group.add_argument(
        "--take",
        type=_path,
        metavar="PATH",
        help="a CSV of ARKit weights or a lip sync file, to animate and review with",
    )
    group.add_argument("--take-neutral", type=float, metavar="SECONDS", help="when in the take the face is at rest")
    group.add_argument("--take-smoothing", type=float, metavar="SECONDS", help="even out jitter over this long")
    group.add_argument("--take-keep-sides", action="store_true", help="leave jawLeft and mouthLeft as recorded")
    group.add_argument("--take-rate", type=float, metavar="FPS", help="the frame rate of a file that counts frames")
    _add_list(group, "--take-regions", "REGION", "use only its mouth, eyes or brows", type=str.lower)
    group.add_argument("--take-strength", type=float, metavar="X", help="scale its motion (up to 2; default: 1)")
    group.add_argument("--take-bones", action="store_true", help="turn the head and eye bones by its angles")
    text = "add blinks, eye darts and brow moves to the take or the speech"
    group.add_argument("--life", type=int, nargs="?", const=0, metavar="SEED", help=text)


def _add_speech(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("speech")
    group.add_argument("--speech", type=_path, metavar="SOUND", help="lip sync to a WAV, Ogg, FLAC or MP3, or a folder")
    group.add_argument(
        "--speech-text", type=_path, metavar="FILE", help="what is said, if in English; or a folder of NAME.txt"
    )
    text = f"scale the mouth's motion ({manner.MIN_STRENGTH:g} to {manner.MAX_STRENGTH:g}; default: 1)"
    group.add_argument("--speech-strength", type=float, metavar="X", help=text)
    group.add_argument("--speech-emotion", type=str.lower, choices=manner.EMOTIONS, help="lay this under the speech")
    group.add_argument(
        "--save-take", type=_path, metavar="CSV", help="save the take as ARKit weights; with no target, do only that"
    )


def _add_results(parser: argparse.ArgumentParser, in_blender: bool) -> None:
    group = parser.add_argument_group("results")
    group.add_argument("--output", metavar="PATH", help="a file, or a folder in which targets keep their names")
    formats = [suffix[1:] for suffix in WRITABLE]
    group.add_argument(
        "--format", type=str.lower, choices=formats, help="format in a folder (default: the input's; OBJ becomes glb)"
    )
    group.add_argument("--join-parts", action="store_true", help="export the face as one mesh to FBX, as VRChat needs")
    group.add_argument("--in-place", action="store_true", help="allow writing over the target; --output may be omitted")
    group.add_argument("--force", action="store_true", help="redo finished targets, and replace whatever is in the way")
    jobs = 1 if in_blender else min(CORES, _MOST_DEFAULT_JOBS)
    group.add_argument("--jobs", type=_count, default=jobs, metavar="N", help=f"do N files at a time (default: {jobs})")
    group.add_argument(WORKER_FLAG, nargs=2, help=argparse.SUPPRESS)
    group.add_argument("--report", type=_path, metavar="JSON", help="write each target's outcome and quality figures")
    group.add_argument("--strict", action="store_true", help="exit with 3 if a key, a mix or a fit needs a look")
    group.add_argument(
        "--contact-sheet", action="store_true", help="save a picture of every key and the worst mixes, as OUTPUT.png"
    )
    group.add_argument("--remove-marks", action="store_true", help="leave the expr_* groups out of the output")
    group.add_argument(
        "--save-marks", type=_path, metavar="JSON", help="save the target's marks; with no --output, do only that"
    )


def flag_of(name: str) -> str:
    """Return the flag that sets an attribute of the parsed options."""
    flags = {option.name: option.metadata.get("flag") for option in SIMPLE_OPTIONS}
    return flags.get(name) or "--" + name.replace("_", "-")


def _help_of(setting: Field[Any]) -> str:
    description: str = setting.metadata["description"]
    return f"{description[0].lower()}{description[1:]}".replace("%", "%%")


def _add_setting(group: argparse._ArgumentGroup, setting: Field[Any]) -> None:
    flag, about, text = flag_of(setting.name), setting.metadata, _help_of(setting)
    if "choices" in about:
        text += f" (default: {setting.default})"
        group.add_argument(flag, type=str.upper, choices=list(about["choices"]), help=text)
    elif "min" in about:
        text += f" ({about['min']:g} to {about['max']:g}; default: {setting.default:g})"
        group.add_argument(flag, type=float, metavar="X", help=text)
    else:
        text += f" (default: {'on' if setting.default else 'off'})"
        group.add_argument(flag, action=argparse.BooleanOptionalAction, help=text)


def _add_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings")
    group.add_argument("--preset", metavar="NAME", help="a preset saved from the panel, by name or path")
    for setting in fields(TransferSettings):
        _add_setting(group, setting)


def make_parser(
    in_blender: bool = True, kind: type[argparse.ArgumentParser] = argparse.ArgumentParser
) -> argparse.ArgumentParser:
    command = BLENDER_COMMAND if in_blender else COMMAND
    parser = kind(
        prog=command,
        usage=f"{command} --target-file PATH... [OPTIONS] --output PATH",
        description=DESCRIPTION + (IN_BLENDER if in_blender else WITHOUT_BLENDER),
        epilog=EPILOG.format(command=command),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # Otherwise a new option would break the scripts that shortened an old one.
    )
    add_results = partial(_add_results, in_blender=in_blender)
    for add in (_add_faces, _add_keys, _add_review, _add_speech, add_results, _add_settings):
        add(parser)
    return parser


class _RaisingParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise TransferError(message)


def parse_or_raise(arguments: list[str]) -> argparse.Namespace:
    """Parse the arguments, and raise `TransferError` where argparse would print a message and exit."""
    return make_parser(in_blender=False, kind=_RaisingParser).parse_args(arguments)
