"""What each output of the readout should be on a sample, and the fit of all of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from expression_transfer.solver.geometry.vectors import length, smoothstep
from expression_transfer.solver.model.arrays import Floats
from expression_transfer.solver.seeing.arrangement import Arrangement
from expression_transfer.solver.seeing.glimpse import FACE_AHEAD
from expression_transfer.solver.seeing.readout import EYE_POINTS, MOUTH_POINTS, Reading, Readout

from . import regression
from .sampling import Sample

_WIDE_VIEWS = ("survey", "head", "portrait", "elsewhere")
_MAP_RIDGE, _POINT_RIDGE, _MEASURE_RIDGE = 0.004, 0.004, 0.1
_KEPT_EMPTY = 0.2  # This share of the patches with nothing on them is fitted, each with the weight of those dropped.
_KEPT_ON_FACE = 0.6
_CONFIDENCE_RIDGE = 0.001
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
        "face": _bump(sample, centre, 0.45 * size) * smoothstep(-0.2, 0.6, facing),
        "eye": np.max([shown * _bump(sample, eye, eye_radius) for eye, shown in zip(eyes, shows, strict=False)], 0),
        "mouth": shows[-1] * _bump(sample, sample.mouth[1], 0.13 * size),
    }


def _eye_maps(sample: Sample) -> dict[str, Floats]:
    return {name: _bump(sample, point, 0.55) for name, point in zip(EYE_POINTS, sample.eyes[0], strict=True)}


def _mouth_maps(sample: Sample) -> dict[str, Floats]:
    return {name: _bump(sample, point, 0.55) for name, point in zip(MOUTH_POINTS, sample.mouth, strict=True)}


# For a map's name, the measures that are read where that map is high.
_MEASURES: dict[str, dict[str, Callable[[Sample], Floats]]] = {
    "head": {
        "face size": lambda sample: np.log([sample.face_size]),
        "up": lambda sample: sample.axes[1],
        "forward": lambda sample: sample.axes[2],
    },
    "eye": {"eye width": lambda sample: np.log([_eye_width(sample)])},
    "mouth": {"mouth width": lambda sample: np.log([_mouth_width(sample)])},
}


def fit(samples: Sequence[Sample], weights: Floats) -> list[Readout]:
    """Return a readout for each column of `weights`, which has a row for each sample."""
    fitted: dict[str, Floats] = {}
    for kinds, maps, ridge in (
        (_WIDE_VIEWS, _face_maps, _MAP_RIDGE),
        (("eye",), _eye_maps, _POINT_RIDGE),
        (("mouth",), _mouth_maps, _POINT_RIDGE),
    ):
        chosen = [number for number, sample in enumerate(samples) if sample.kind in kinds]
        fitted |= _fit_maps([samples[number] for number in chosen], weights[chosen], maps, ridge)
    chosen = [number for number, sample in enumerate(samples) if sample.kind in _WIDE_VIEWS and len(sample.eyes)]
    for name in _MEASURES:
        fitted |= _fit_measures([samples[number] for number in chosen], weights[chosen], name)
    return [{name: fits[column].astype(np.float32) for name, fits in fitted.items()} for column in range(weights.shape[1])]


def _fit_maps(samples: Sequence[Sample], weights: Floats, maps: Maps, ridge: float) -> dict[str, Floats]:
    random, names = np.random.default_rng(0), list(maps(samples[0]))
    features, targets, shares = [], [], []
    for sample, weight in zip(samples, weights, strict=True):
        wanted = np.hstack(list(maps(sample).values()))
        chance = np.interp(wanted[:, 4 * (names[0] == "head") :].max(axis=1), (0.05, 0.4), (_KEPT_EMPTY, _KEPT_ON_FACE))
        kept = random.random(len(wanted)) < chance
        features.append(sample.features[kept])
        targets.append(wanted[kept])
        shares.append(np.outer(1 / chance[kept], weight))
    fits = regression.logistic(*map(np.concatenate, (features, targets, shares)), ridge)
    return dict(zip(names, np.split(fits, len(names), axis=2), strict=True))


def _fit_measures(samples: Sequence[Sample], weights: Floats, name: str) -> dict[str, Floats]:
    """A measure is fitted on the mean features under the map, since that is how it is read."""
    features, targets, shares, measures = [], [], [], _MEASURES[name]
    for sample, weight in zip(samples, weights, strict=True):
        if (under := _face_maps(sample)[name].mean(axis=1)).max() > 0.15:
            features.append(under @ sample.features.astype(np.float32) / under.sum())
            targets.append(np.concatenate([measure(sample) for measure in measures.values()]))
            shares.append(weight)
    fits = regression.linear(np.array(features), np.array(targets), np.array(shares), _MEASURE_RIDGE)
    ends = np.cumsum([len(measure(samples[0])) for measure in measures.values()])
    return dict(zip(measures, np.split(fits, ends[:-1], axis=2), strict=True))


def arrangement_of(sample: Sample, readout: Readout) -> Arrangement:
    return Arrangement(Reading(sample.features.astype(np.float32), sample.cells[..., :2], 1.0, readout))


def miss(sample: Sample, seen: Arrangement) -> float:
    """Return how far the worst of the chosen features is from its label, in face sizes."""
    if len(seen.choice.eyes) != len(sample.eyes):
        return np.inf
    places = np.array([peak.place for peak in (*seen.choice.eyes, seen.choice.mouth)])
    labels = np.r_[sample.eyes.mean(axis=1), sample.mouth[1:2]][:, :2]
    return float(min(length(places - labels[order]).max() for order in _orders(len(labels))) / sample.face_size)


def _orders(count: int) -> list[list[int]]:
    """A mirrored or turned picture may show the eyes in either order."""
    return [list(range(count)), [*range(count - 1)][::-1] + [count - 1]]


def fit_confidence(samples: Sequence[Sample], readouts: Sequence[Readout], weights: Floats) -> Floats:
    """Fit the chance that a picture's choice is right. Each sample comes with a readout that was fitted without it."""
    chosen = [number for number, sample in enumerate(samples) if sample.kind in _WIDE_VIEWS]
    seen = [arrangement_of(samples[number], readouts[number]) for number in chosen]
    is_right = [[miss(samples[number], each) < RIGHT_WITHIN] for number, each in zip(chosen, seen, strict=True)]
    clues = np.array([each.clues for each in seen])
    return regression.logistic(clues, np.array(is_right, float), weights[chosen], _CONFIDENCE_RIDGE)
