"""Fits the weights that tell hats from skin and tusks from cigars, and prints their error on heads left out."""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from .. import heads
from . import growths, pieces
from .figure import Figure, analysed

# isort: split
from expression_transfer.solver.anatomy.roles.fused import candidate_regions
from expression_transfer.solver.anatomy.roles.islands import Islands
from expression_transfer.solver.anatomy.roles.mouth_islands import islands_in_mouth
from expression_transfer.solver.anatomy.roles.placing import distances_from_skin
from expression_transfer.solver.anatomy.roles.scoring import BIAS, WEIGHTS_FILE, Features, Scores
from expression_transfer.solver.model.arrays import Floats, Ints
from expression_transfer.solver.model.face import Face


def _gaping(seed: int) -> heads.Head:
    head = heads.make_head(seed, ("human", "muzzle")[seed % 2], keys=True)
    return replace(head, vertices=head.vertices + 0.6 * head.keys["jawOpen"], keys={})


FAMILIES: dict[str, Callable[[int], heads.Head]] = {
    "human": lambda seed: heads.make_head(seed, "human", ("quads", "remeshed")[seed % 2]),
    "large eyes": lambda seed: heads.make_head(seed, ("anime", "huge_eyes")[seed % 2]),
    "muzzle": lambda seed: heads.make_head(seed, ("muzzle", "side_eyes")[seed % 2]),
    "gaping": _gaping,
    "low poly": lambda seed: heads.make_head(seed, "human", "decimated") if seed % 2 else heads.game_head(seed),
    "anime": lambda seed: heads.anime_head(seed).without("hair"),
    "cartoon": heads.cartoon_head,
}
_HEADS, _ROUNDS = 4, 30  # heads of each family, and the times that each is dressed for each model
_RIDGE = 1.0  # the penalty on the squared weights of standardised features
# A region is fused above the second fraction of its moving area, skin below the first, and else no example.
_FUSED = 0.35, 0.6


@dataclass(frozen=True, eq=False)
class Examples:
    features: Features
    classes: Ints
    family: str
    model: str


def _with_some_evidence(figure: Figure, random: np.random.Generator) -> Face:
    return figure.face(coloured=random.random() < 0.75, named=random.random() < 0.3, one_material=random.random() < 0.5)


def region_examples(figure: Figure, random: np.random.Generator, family: str) -> Iterator[Examples]:
    for grow in growths.OF_SKIN:
        figure = grow(figure, random) if random.random() < 0.3 else figure
    fuse = growths.FUSED[random.integers(len(growths.FUSED))] if random.random() < 0.6 else None
    figure = fuse(figure, random) if fuse else figure
    head = analysed(_with_some_evidence(figure, random))
    for kind, regions in candidate_regions(head).items():
        if kind == "regions" and fuse in growths.BLENDED:  # Any border is then a marking's, and says nothing of it.
            continue
        is_fused = regions.corners @ figure.is_fused[head.originals[head.skin.vertices]] > 0
        fraction = regions.cells @ (regions.moving * is_fused) / (regions.cells @ regions.moving)
        clear = (fraction < _FUSED[0]) | (fraction > _FUSED[1])
        features = {name: values[clear] for name, values in regions.features.items()}
        yield Examples(features, 1 * (fraction[clear] > _FUSED[1]), family, kind)


def piece_examples(figure: Figure, random: np.random.Generator, family: str) -> Iterator[Examples]:
    figure = pieces.AT_LIPS[random.integers(len(pieces.AT_LIPS))](figure, random)
    head = analysed(_with_some_evidence(figure, random))
    islands = Islands(head, np.setdiff1d(np.arange(len(head.points)), head.skin.vertices))
    signed = distances_from_skin(head.skin, islands)
    at_lips = islands_in_mouth(head, islands, np.abs(signed), signed < 0)[1]
    if len(at_lips.chosen):
        kinds = islands.bounds(figure.kinds[head.originals[islands.sampled]].astype(float))[0]
        yield Examples(at_lips.features, kinds[at_lips.chosen].astype(int), family, "lip pieces")


def _joined(examples: list[Examples]) -> tuple[Features, Ints]:
    features = {name: np.concatenate([each.features[name] for each in examples]) for name in examples[0].features}
    return features, np.concatenate([each.classes for each in examples])


def fit(features: Features, classes: Ints) -> dict[str, list[float]]:
    """Return the weights that minimise the cross-entropy and a ridge penalty, in the form that `Scores.of` takes."""
    table = np.stack(list(features.values()), axis=1)
    mean, scale = table.mean(axis=0), table.std(axis=0) + 1e-3
    table, truth = np.c_[(table - mean) / scale, np.ones(len(table))], np.eye(classes.max() + 1)[classes]

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(table.shape[1], -1)
        logs = log_softmax(table @ weights, axis=1)
        slope = table.T @ (np.exp(logs) - truth) + 2 * _RIDGE * weights
        return float(_RIDGE * flat @ flat - (truth * logs).sum()), slope.ravel()

    start = np.zeros(table.shape[1] * truth.shape[1])
    best = minimize(loss, start, jac=True, method="L-BFGS-B").x.reshape(table.shape[1], -1)
    weights = best[:-1] / scale[:, None]
    return dict(zip([*features, BIAS], np.r_[weights, [best[-1] - mean @ weights]].round(3).tolist(), strict=True))


def report(model: str, examples: list[Examples]) -> None:
    print(f"{model}, each family left out of its own fit: examples, wrong, wrong without doubt, in doubt")
    for family in FAMILIES:
        features, classes = _joined([each for each in examples if each.family == family])
        scores = Scores.of(features, fit(*_joined([each for each in examples if each.family != family])))
        wrong = scores.best != classes
        print(
            f"  {family:12}{len(wrong):5}{wrong.sum():5}{(wrong & ~scores.in_doubt).sum():5}{scores.in_doubt.sum():5}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.roles", description=__doc__)
    parser.add_argument("--write", action="store_true", help=f"replace the solver's {WEIGHTS_FILE.name}")
    options, weights = parser.parse_args(), {}
    figures = [(family, Figure.of(make(seed))) for family, make in FAMILIES.items() for seed in range(_HEADS)]
    for dress in region_examples, piece_examples:
        random = np.random.default_rng(0)
        examples = [
            each for family, figure in figures for _ in range(_ROUNDS) for each in dress(figure, random, family)
        ]
        for model in dict.fromkeys(each.model for each in examples):
            own = [each for each in examples if each.model == model]
            report(model, own)
            weights[model] = fit(*_joined(own))
    if options.write:
        WEIGHTS_FILE.write_text(json.dumps(weights, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main()
