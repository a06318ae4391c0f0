"""Fits the readout on a folder of labelled characters, and reports its error on makers that it has not seen.

The folder's `labels.json` maps each name to its "file", and for a face to its "axes" (left, up and forward) and the
points of "eye.L", "eye.R" and "mouth", in the world's space after Blender's own import.
"""

from __future__ import annotations

import argparse
import pickle
from collections import Counter
from pathlib import Path

import numpy as np

from expression_transfer.solver.seeing.readout import FILE

from .. import blender
from ..workspace import CACHE, fingerprint
from . import fitting, report, subjects
from .sampling import Sample, samples_of
from .subjects import PROJECT, Entry

_FOLDS = 4


def _samples(entry: Entry, rounds: int, cache: Path) -> list[Sample]:
    found = []
    for number in range(rounds):
        if not (path := cache / f"{entry.name}.{number}.pickle").exists():
            path.write_bytes(pickle.dumps(samples_of(entry, number)))
        found += pickle.loads(path.read_bytes())
    return found


def _folds(entries: list[Entry]) -> dict[str, int]:
    """Deal the characters into folds, each maker's into one. The project's own are spread over all."""
    groups = {entry.name: entry.name if entry.maker == PROJECT else entry.maker for entry in entries}
    dealt = {group: number % _FOLDS for number, (group, _) in enumerate(Counter(groups.values()).most_common())}
    return {name: dealt[group] for name, group in groups.items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.seeing", description=__doc__)
    parser.add_argument("characters", type=Path, help="the folder that holds labels.json")
    parser.add_argument("--rounds", type=int, default=3, help="of pictures; each takes 10 minutes (default: 3)")
    parser.add_argument("--cache", type=Path, help="keeps the pictures' features; delete it if they should change")
    parser.add_argument("--output", type=Path, default=FILE, help="default: the solver's own readout")
    options = parser.parse_args()
    characters = options.characters.resolve()
    cache = options.cache or CACHE / f"seeing-{fingerprint((characters / 'labels.json').read_bytes())}"
    if not (cache / "samples").exists():
        blender.run_module_quietly("tools.seeing.reading", [str(characters), str((cache / "arrays").resolve())])
        (cache / "samples").mkdir()

    labelled = subjects.labelled(characters, cache / "arrays")
    entries = labelled + subjects.own()
    fold_of = _folds(entries)
    taken = [(fold_of[one.name], each) for one in entries for each in _samples(one, options.rounds, cache / "samples")]
    folds, samples = np.array([fold for fold, _ in taken]), [sample for _, sample in taken]
    # Each fit but the last leaves one fold out.
    weights = (folds[:, None] != np.arange(_FOLDS + 1)).astype(float)
    readouts = fitting.fit(samples, weights)
    confidences = fitting.fit_confidence(samples, [readouts[fold] for fold in folds], weights)
    for readout, confidence in zip(readouts, confidences, strict=True):
        readout["confidence"] = confidence
    np.savez_compressed(
        options.output, allow_pickle=False, **{name: each.astype(np.float16) for name, each in readouts[-1].items()}
    )
    report.show([(entry, readouts[fold_of[entry.name]]) for entry in labelled])


if __name__ == "__main__":
    main()
