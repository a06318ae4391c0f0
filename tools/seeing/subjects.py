"""The characters that the fit learns from: a labelled folder's, the project's test heads, and things with no face."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from expression_transfer.solver.geometry import mesh
from expression_transfer.solver.geometry.vectors import length, unit
from expression_transfer.solver.model.arrays import Floats
from expression_transfer.solver.model.evidence import Evidence, Material
from expression_transfer.solver.model.face import Face
from expression_transfer.solver.model.names import EYE_OUTLINES, MOUTH_OUTLINE

from .. import heads
from ..heads.beasts import beast
from ..heads.sealing import sealed, true_outlines
from .mascots import mascot

PROJECT = "This project"  # The maker of the test heads and the props.
UPRIGHT = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])  # A face's left, up and forward when it looks along -Y.
_FIRST_SEED = 9000  # No test or benchmark uses these seeds.
_TEST_HEADS, _MASCOTS, _BIRDS, _DOLLS, _BEASTS, _MOUTHLESS, _PROPS = 44, 130, 36, 28, 80, 100, 6
_OF_CHARACTER = {"survey": 5, "head": 7, "portrait": 14, "detail": 2, "elsewhere": 4, "eye": 6, "mouth": 6}
_OF_TEST_HEAD = {"survey": 3, "head": 3, "portrait": 6, "detail": 1.5, "elsewhere": 1, "eye": 1, "mouth": 1}
_OF_MASCOT = {"survey": 0.3, "head": 0.5, "portrait": 2.2, "eye": 0.7, "mouth": 1}
# Their lips teach the close-up to pass over nostrils. Wider views of them found no more real faces.
_OF_BEAST = {"mouth": 3}
_OF_MOUTHLESS = {"no mouth": 1.5}
_OF_FACELESS = {"elsewhere": 12}


@dataclass(frozen=True, eq=False)
class Subject:
    """A character in a world with Z up. `outlines` are its eleven points, or none if it has no face."""

    face: Face
    outlines: Mapping[str, Floats]
    axes: Floats

    @property
    def eyes(self) -> Floats:
        """(e, 4, 3): the inner corner, top, outer corner and bottom of each eye."""
        return np.array([self.outlines[name] for name in EYE_OUTLINES if name in self.outlines])

    @property
    def centre(self) -> Floats:
        return np.asarray((self.eyes.mean(axis=(0, 1)) + self.outlines[MOUTH_OUTLINE][1]) / 2)

    @property
    def size(self) -> float:
        """As `framing.portrait` defines it."""
        eyes, mouth = self.eyes.mean(axis=1) @ self.axes[:2].T, self.axes[:2] @ self.outlines[MOUTH_OUTLINE][1]
        return float(max(length(eyes[0] - eyes[-1]), length(eyes.mean(axis=0) - mouth)))

    @cached_property
    def shows_in_clay(self) -> bool:
        """Whether it has any relief at its eye. A face that is only painted would teach the fit to see one anywhere."""
        if not self.outlines:
            return True
        eye, face = self.eyes[0], self.face
        near = length(mesh.middles(face.vertices, face.triangles) - eye.mean(axis=0)) < length(eye[0] - eye[2])
        normals = unit(mesh.area_normals(face.vertices, face.triangles[near]))
        return bool(len(normals) > 10 and length(normals.mean(axis=0)) < 0.85)


@dataclass(frozen=True)
class Entry:
    """`kinds` says how many pictures of each kind a round takes of it, and `clay_share` how many are in clay."""

    name: str
    maker: str
    load: Callable[[], Subject]
    kinds: Mapping[str, float]
    clay_share: float = 0.3


def labelled(characters: Path, arrays: Path) -> list[Entry]:
    """`arrays` is the folder that `reading` has filled. A character that `makers.json` lacks is its own maker."""
    makers = json.loads(Path(__file__).with_name("makers.json").read_text(encoding="utf-8"))
    maker_of = {name: maker for maker, names in makers.items() for name in names}
    labels = json.loads((characters / "labels.json").read_text(encoding="utf-8"))
    return [
        Entry(
            name,
            maker_of.get(name, name),
            partial(_read, arrays / f"{name}.npz", label),
            _OF_CHARACTER if MOUTH_OUTLINE in label else _OF_FACELESS,
        )
        for name, label in labels.items()
    ]


def own() -> list[Entry]:
    return [
        Entry(f"{name} {number}", PROJECT, partial(make, number), kinds, clay_share)
        for name, count, make, kinds, clay_share in (
            ("test head", _TEST_HEADS, _test_head, _OF_TEST_HEAD, 0.65),
            ("mascot", _MASCOTS, _mascot, _OF_MASCOT, 0),  # Its mouth would not show in clay.
            ("prop", _PROPS, _prop, {"elsewhere": 4}, 0.3),
            ("bird", _BIRDS, _bird, _OF_MASCOT, 0),
            ("doll", _DOLLS, _doll, _OF_MASCOT, 0),
            ("beast", _BEASTS, _beast, _OF_BEAST, 0.4),
            ("mouthless", _MOUTHLESS, _mouthless, _OF_MOUTHLESS, 0),
        )
        for number in range(count)
    ]


def _read(path: Path, label: Mapping[str, Floats]) -> Subject:
    with np.load(path) as stored:
        data = dict(stored)
    materials = tuple(Material("", data.get(f"image_{number}")) for number in range(data["material_of"].max() + 1))
    evidence = Evidence(UPRIGHT[1], (), data["object_of"], materials, data["material_of"], data.get("uvs"))
    evidence = replace(evidence, tints=data.get("tints"))
    outlines = {name: np.array(label[name]) for name in (*EYE_OUTLINES, MOUTH_OUTLINE) if name in label}
    face = Face(data["vertices"], data["triangles"], evidence=evidence)
    return Subject(face, outlines, np.array(label.get("axes", UPRIGHT)))


def _test_head(number: int) -> Subject:
    seed = _FIRST_SEED + number
    random = np.random.default_rng(seed)
    shapes = [*heads.SHAPES, *heads.SHAPES, *["one_eye"] * 6, *["side_eyes", "shut_eyes"] * 2]
    if number < len(shapes):
        extras = {extra: random.random() < 0.3 for extra in ("holes", "body", "hair", "beard")}
        without = ("eyes", "lashes", "brows", "teeth", "tongue") if random.random() < 0.35 else ()
        mesh = str(random.choice(["quads", "decimated"]))
        head = heads.make_head(
            seed, shapes[number], mesh, str(random.choice(["none", "flat"])), without=without, **extras
        )
    else:
        head = (heads.anime_head, heads.cartoon_head, heads.game_head, heads.make_head)[number % 4](seed)
    outlines = true_outlines(head)
    if number >= len(shapes) and number % 4 == 3:
        head = sealed(head, beads=random.random() < 0.5)
    face = head.face(marked=False)
    tints = None if head.texturing else head.colours[face.triangles] ** (1 / 2.2)
    return Subject(replace(face, evidence=replace(face.evidence, up=UPRIGHT[1], tints=tints)), outlines, UPRIGHT)


def _mascot(number: int) -> Subject:
    return Subject(*mascot(_FIRST_SEED + number, UPRIGHT), UPRIGHT)


def _bird(number: int) -> Subject:
    return Subject(*mascot(_FIRST_SEED + _MASCOTS + number, UPRIGHT, "bird"), UPRIGHT)


def _doll(number: int) -> Subject:
    return Subject(*mascot(_FIRST_SEED + _MASCOTS + _BIRDS + number, UPRIGHT, "doll"), UPRIGHT)


def _mouthless(number: int) -> Subject:
    return Subject(*mascot(_FIRST_SEED + number, UPRIGHT, has_mouth=False), UPRIGHT)


def _beast(number: int) -> Subject:
    return Subject(*beast(_FIRST_SEED + number, UPRIGHT))


def _prop(number: int) -> Subject:
    """Return a heap of boxes, rocks and balls."""
    random = np.random.default_rng(_FIRST_SEED + number)
    vertices, triangles, tints = [np.zeros((0, 3))], [], []
    for _ in range(1 + 3 * number):
        box = np.argwhere(np.ones((2, 2, 2))) - 0.5
        points = box if random.random() < 0.4 else unit(random.normal(size=(random.choice([15, 300]), 3))) / 2
        hull = ConvexHull(points).simplices
        turn = Rotation.from_quat(random.normal(size=4)).as_matrix() if number % 2 else np.eye(3)
        triangles.append(hull + sum(map(len, vertices)))
        vertices.append(points * np.exp(random.normal(0, 0.6, 3)) @ turn + random.normal(0, 0.6, 3))
        tints.append(np.broadcast_to(random.random(3), (len(hull), 3, 3)))
    evidence = Evidence(UPRIGHT[1], tints=np.concatenate(tints))
    return Subject(Face(np.concatenate(vertices), np.concatenate(triangles), evidence=evidence), {}, UPRIGHT)
