"""What each output of the readout should be on a sample, and the fit of all of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np

from expression_transfer.solver.geometry.vectors import length, smoothstep
from expression_transfer.solver.model.arrays import Floats
from expression_transfer.solver.seeing.arrangement import Arrangement
from expression_transfer.solver.seeing.glimpse import FACE_AHEAD
from expression_transfer.solver.seeing.readout import (
    EYE_LAYER,
    EYE_POINTS,
    MOUTH_LAYER,
    MOUTH_POINTS,
    WIDE_LAYER,
    Reading,
    Readout,
)

from . import perceptron, regression
from .sampling import Sample

_WIDE_VIEWS = ("survey", "head", "portrait", "detail", "elsewhere")
_CLOSE_UP_LAYERS = {"eye": EYE_LAYER, "mouth": MOUTH_LAYER, "no mouth": MOUTH_LAYER}
_SIZES = {WIDE_LAYER: (128, 5000), EYE_LAYER: (64, 1200), MOUTH_LAYER: (128, 2500)}  # Hidden units, and steps.
_EMPTY_CHANCE = 0.25  # A patch with no feature on it is drawn with this chance, and its errors weigh more for it.
_MEASURE_WEIGHT = 1.0
_CONFIDENCE_RIDGE = 0.0002
RIGHT_WITHIN = 0.3  # A feature is found if it is within this many face sizes of its label, as seen from the front.

# From a sample, by name: (k, c) maps, or a measure's values with the (k,) weights of the patches.
Maps = Callable[[Sample], dict[str, Floats]]


def _bump(sample: Sample, point: Floats, radius: float) -> Floats:
    """Return a (k, c) Gaussian round a point. It is never narrower than a cell, or it could fall between them."""
    return np.asarray(np.exp(-0.5 * (length(sample.cells[..., :2] - point[:2]) / max(radius, 0.35)) ** 2))


def _eye_width(sample: Sample) -> float:
    return float(length(sample.eyes[0, :, None] - sample.eyes[0]).max())


def _mouth_width(sample: Sample) -> float:
    return float(length(sample.mouth[0] - sample.mouth[2]))


def _face_maps(sample: Sample) -> dict[str, Floats]:
    if not len(sample.eyes):
        return dict.fromkeys(("head", "face", "eye", "mouth"), np.zeros(sample.cells.shape[:2]))
    size, eyes, facing = sample.face_size, sample.eyes.mean(axis=1), sample.axes[2, 2]
    centre = (eyes.mean(axis=0) + sample.mouth[1]) / 2
    # A feature that lies deep behind what is in view is hidden by the head itself. Hair and glasses lie closer.
    shows = smoothstep(0.7 * size, 0.35 * size, sample.depths) * smoothstep(-0.5, 0, facing)
    eye_radius = max(0.1 * size, 0.22 * _eye_width(sample))
    return {
        "head": _bump(sample, centre - FACE_AHEAD * size * sample.axes[2], 0.7 * size),
        "face": _bump(sample, centre, 0.45 * size)
        * smoothstep(-0.2, 0.6, facing)
        * smoothstep(0, 0.6, sample.axes[1, 1]),
        "eye": np.max([shown * _bump(sample, eye, eye_radius) for eye, shown in zip(eyes, shows, strict=False)], 0),
        "mouth": shows[-1] * _bump(sample, sample.mouth[1], 0.13 * size),
    }


def _eye_maps(sample: Sample) -> dict[str, Floats]:
    return {name: _bump(sample, point, 0.55) for name, point in zip(EYE_POINTS, sample.eyes[0], strict=True)}


def _mouth_maps(sample: Sample) -> dict[str, Floats]:
    return {name: _bump(sample, point, 0.55) for name, point in zip(MOUTH_POINTS, sample.mouth, strict=True)}


def _no_mouth_maps(sample: Sample) -> dict[str, Floats]:
    return dict.fromkeys(MOUTH_POINTS, np.zeros(sample.cells.shape[:2]))


# For a map's name, the measures that are read where that map is high.
_MEASURES: dict[str, dict[str, Callable[[Sample], Floats]]] = {
    "head": {
        "face size": lambda sample: np.log([sample.face_size]),
        "up": lambda sample: sample.axes[1],
        "forward": lambda sample: sample.axes[2],
    },
    "eye": {
        "eye width": lambda sample: np.log([_eye_width(sample)]),
        "lone eye": lambda sample: np.array([2.0 - len(sample.eyes)]),
    },
    "mouth": {"mouth width": lambda sample: np.log([_mouth_width(sample)])},
}


def _targets(sample: Sample) -> dict[str, tuple[Floats, Floats]]:
    """Return by name the (k, outputs) targets that the sample has, and their (k,) weights."""
    ones = np.ones(len(sample.cells))
    maps = {"eye": _eye_maps, "mouth": _mouth_maps, "no mouth": _no_mouth_maps}.get(sample.kind, _face_maps)(sample)
    found: dict[str, tuple[Floats, Floats]] = {name: (values, ones) for name, values in maps.items()}
    if sample.kind in _WIDE_VIEWS and len(sample.eyes):
        for under, measures in _MEASURES.items():
            for name, measure in measures.items():
                found[name] = np.outer(ones, measure(sample)), _MEASURE_WEIGHT * maps[under].mean(axis=1)
    return found


def fit(samples: Sequence[Sample], weights: Floats) -> list[dict[str, Floats]]:
    """Return a readout without its confidence for each column of `weights`, which has a row for each sample."""
    layers = np.array([_CLOSE_UP_LAYERS.get(sample.kind, WIDE_LAYER) for sample in samples])
    readouts: list[dict[str, Floats]] = [{} for _ in weights.T]
    for layer in _SIZES:
        chosen = np.flatnonzero(layers == layer)
        fits = _fit_layer(layer, [samples[number] for number in chosen], weights[chosen])
        readouts = [readout | fitted for readout, fitted in zip(readouts, fits, strict=True)]
    return readouts


def _fit_layer(layer: str, samples: Sequence[Sample], weights: Floats) -> list[dict[str, Floats]]:
    wanted = [_targets(sample) for sample in samples]
    widths = {name: values.shape[1] for each in wanted for name, (values, _) in each.items()}
    columns = {
        name: slice(end - widths[name], end) for name, end in zip(widths, accumulate(widths.values()), strict=True)
    }
    sample_of = np.repeat(np.arange(len(samples)), [len(sample.cells) for sample in samples])
    targets, shares = np.zeros((2, len(sample_of), sum(widths.values())), np.float32)
    for start, each in zip(np.searchsorted(sample_of, np.arange(len(samples))), wanted, strict=True):
        for name, (values, weight) in each.items():
            at = slice(start, start + len(values)), columns[name]
            targets[at], shares[at] = values, weight[:, None]
    measures = {name for each in _MEASURES.values() for name in each} - {"lone eye"}
    is_chance = np.repeat([name not in measures for name in widths], list(widths.values()))
    chances = np.interp((targets * shares)[:, is_chance].max(axis=1), (0.05, 0.4), (_EMPTY_CHANCE, 1))
    features = np.concatenate([sample.features for sample in samples])
    examples = perceptron.Examples(features, targets, (shares / chances[:, None]).astype(np.float32), is_chance)
    fits = (perceptron.fit(examples, chances * column[sample_of], *_SIZES[layer]) for column in weights.T)
    return [{layer: hidden, **{name: last[:, at] for name, at in columns.items()}} for hidden, last in fits]


def arrangement_of(sample: Sample, readout: Readout) -> Arrangement:
    return Arrangement(Reading(sample.features.astype(np.float32), sample.cells[..., :2], 1.0, readout))


def miss(sample: Sample, seen: Arrangement) -> float:
    """Return how far the worst of the chosen features is from its label, in face sizes. Upside down is wrong."""
    if len(seen.choice.eyes) != len(sample.eyes) or sample.axes[1, 1] < 0:
        return np.inf
    places = np.array([peak.place for peak in (*seen.choice.eyes, seen.choice.mouth)])
    labels = np.r_[sample.eyes.mean(axis=1), sample.mouth[1:2]][:, :2]
    return float(length(places - labels).max() / sample.face_size)


def fit_confidence(samples: Sequence[Sample], readouts: Sequence[Readout], weights: Floats) -> list[Floats]:
    """Fit the chance that a picture's choice is right. Each sample comes with a readout that was fitted without it."""
    chosen = [number for number, sample in enumerate(samples) if sample.kind in _WIDE_VIEWS[1:]]
    seen = [arrangement_of(samples[number], readouts[number]) for number in chosen]
    is_right = [miss(samples[number], each) < RIGHT_WITHIN for number, each in zip(chosen, seen, strict=True)]
    clues = np.array([each.clues for each in seen])
    return [regression.logistic(clues, np.array(is_right), each, _CONFIDENCE_RIDGE) for each in weights[chosen].T]
