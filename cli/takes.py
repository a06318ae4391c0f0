"""The takes that a batch plays: one from --take, or one for each line of --speech. --save-take writes them."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..formats.atomic import check_same_kind, write_text
from ..formats.kinds import SOUNDS, files_in
from ..formats.takes import read_take
from ..formats.takes.table import csv_text
from ..pipeline.names.spellings import ARKIT_NAMES
from ..pipeline.performances.life import with_life
from ..pipeline.performances.manner import Manner
from ..pipeline.performances.takes import Take
from ..solver.model.errors import TransferError
from .combinations import check_combination
from .inputs import Inputs
from .showing import with_progress


@dataclass(frozen=True)
class Line:
    """A sound file, and the file of its text if it has one."""

    sound: Path
    text: Path | None


def lines_of(options: Namespace) -> list[Line]:
    """Return the lines of --speech. In a folder of texts, each has its sound's name and ends in .txt."""
    speech, texts = options.speech, options.speech_text
    if not speech:
        return []
    sounds = files_in(speech, SOUNDS) if speech.is_dir() else [speech]
    if not sounds:
        raise TransferError(f"There are no {', '.join(SOUNDS)} files in {speech}")
    if twice := [name for name, count in Counter(sound.stem.casefold() for sound in sounds).items() if count > 1]:
        raise TransferError(f'Two sounds in {speech} would both make the clip "{twice[0]}". Rename one of them')
    if texts and texts.is_dir():
        by_name = {text.stem.casefold(): text for text in files_in(texts, (".txt",))}
        lines = [Line(sound, by_name.get(sound.stem.casefold())) for sound in sounds]
        if not any(line.text for line in lines):
            raise TransferError(f"{texts} has no text with a sound's name, such as {sounds[0].stem}.txt")
        return lines
    if texts and speech.is_dir():
        raise TransferError("--speech is a folder, so --speech-text must be one too, with a NAME.txt for each sound")
    return [Line(sound, texts) for sound in sounds]


def files_read(options: Namespace) -> list[Path]:
    spoken = [path for line in lines_of(options) for path in (line.sound, line.text)]
    return [path for path in (options.take, *spoken) if path]


def files_saved(options: Namespace) -> list[Path]:
    """Return the file that --save-take gives each take. For a folder of lines, it names a folder."""
    if not options.save_take:
        return []
    if options.speech and options.speech.is_dir():
        if options.save_take.suffix.lower() == ".csv" or options.save_take.is_file():
            raise TransferError("--speech is a folder, so --save-take must be one too, for a NAME.csv of each sound")
        return [options.save_take / f"{line.sound.stem}.csv" for line in lines_of(options)]
    if options.save_take.is_dir():
        return [options.save_take / f"{(options.speech or options.take).stem}.csv"]
    if options.save_take.suffix.lower() != ".csv":
        raise TransferError(f"--save-take must end in .csv, not {options.save_take.name}")
    return [options.save_take]


def make_takes(options: Namespace, inputs: Inputs) -> list[Take]:
    """Read or make the takes, once it is sure that they can be saved."""
    for path in files_saved(options):
        inputs.check_writable(path)
        check_same_kind(path, "saved take", _is_saved_take, options.force)
    if options.take and options.take.suffix.lower() in SOUNDS:
        raise TransferError(f"{options.take.name} is a sound, not a take. Pass it to --speech")
    takes = [_recorded(options)] if options.take else _spoken(options)
    return takes if options.life is None else [with_life(take, options.life) for take in takes]


def _recorded(options: Namespace) -> Take:
    """Read --take. It keeps its angles only if they are to turn bones."""
    take = read_take(
        options.take,
        neutral=options.take_neutral,
        smoothing=options.take_smoothing or 0,
        swap_sides=not options.take_keep_sides,
        rate=options.take_rate,
    ).limited(options.take_regions, 1.0 if options.take_strength is None else options.take_strength)
    if options.take_bones and not take.angles:
        raise TransferError(f'"{take.name}" has no head or eye angles to turn bones by')
    return take if options.take_bones else replace(take, angles={})


def _spoken(options: Namespace) -> list[Take]:
    if not (lines := lines_of(options)):
        return []
    manner = Manner(1.0 if options.speech_strength is None else options.speech_strength, options.speech_emotion)
    from ..formats.speech import read_script, take_steps  # This loads scipy.

    texts = [read_script(line.text) if line.text else None for line in lines]
    return [with_progress(take_steps(line.sound, text, manner)) for line, text in zip(lines, texts, strict=True)]


def save_takes(options: Namespace, takes: Sequence[Take]) -> list[Path]:
    for path, take in zip(paths := files_saved(options), takes, strict=False):
        write_text(path, csv_text(take))
    return paths


def _is_saved_take(path: Path) -> bool:
    header = f"time,{ARKIT_NAMES[0]},".encode()
    with path.open("rb") as file:
        return file.read(len(header)) == header


def save_only_takes(options: Namespace) -> dict[Path, Take]:
    """Do --save-take without a target, and return each file with its take."""
    check_combination(options)
    inputs = Inputs()
    for path in files_read(options):
        inputs.add(path)
    takes = make_takes(options, inputs)
    return dict(zip(save_takes(options, takes), takes, strict=True))
