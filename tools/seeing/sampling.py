"""Takes varied pictures of a subject, and keeps the network's features with where the labelled points are."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from expression_transfer.solver.geometry import mesh
from expression_transfer.solver.geometry.camera import Camera
from expression_transfer.solver.geometry.vectors import length
from expression_transfer.solver.model.arrays import Floats
from expression_transfer.solver.model.evidence import Evidence, Material
from expression_transfer.solver.model.names import EYE_OUTLINES, MOUTH_OUTLINE
from expression_transfer.solver.seeing import framing
from expression_transfer.solver.seeing.drawing import Lighting, Studio
from expression_transfer.solver.seeing.network import PATCH, describe

from .subjects import Entry, Subject

Random = np.random.Generator
_HEAD_REACH = 1.8  # Within this many face sizes of the face, a place counts as on the head.


@dataclass(frozen=True, eq=False)
class Sample:
    """One picture of k patches. Places are in view space, in patches.

    features: (k, f). cells: (k, c, 3) the surface in each cell of each patch.
    eyes:     (e, 4, 3), and `mouth` (3, 3): the labelled points. They are empty if there is no face.
    depths:   how far each eye's middle, and then the mouth's, lies behind the surface in view.
    axes:     (3, 3) the face's left, up and forward.
    """

    kind: str
    features: Floats
    cells: Floats
    eyes: Floats
    mouth: Floats
    depths: Floats
    axes: Floats
    face_size: float


def samples_of(entry: Entry, round_number: int) -> list[Sample]:
    """Each round gives other pictures."""
    subject, random = entry.load(), np.random.default_rng([zlib.crc32(entry.name.encode()), round_number])
    found = []
    for kind, count in entry.kinds.items():
        for _ in range(int(count + random.random())):
            found.append(_sample(kind, *_VIEWS[kind](_varied(subject, entry.clay_share, random), random), random))
    return [sample for sample in found if sample]


def _sample(kind: str, subject: Subject, camera: Camera, random: Random) -> Sample | None:
    picture = Studio(subject.face).shoot(camera, _lighting(random))
    if not picture.shown.any():
        return None
    patch = PATCH * camera.pixel
    eyes, mouth, depths = (np.zeros(shape, float) for shape in [(0, 4, 3), (0, 3), (0,)])
    if subject.outlines:
        eyes, mouth = camera.to_view(subject.eyes), camera.to_view(subject.outlines[MOUTH_OUTLINE])
        middles = np.r_[eyes.mean(axis=1), mouth[1:2]]
        depths = picture.nearness[picture.pixels_at(middles)] - middles[:, 2]
    return Sample(
        kind,
        describe([(picture.image, picture.shown)])[0].astype(np.float16),
        camera.to_view(picture.surface_at(picture.cells)) / patch,
        eyes / patch,
        mouth / patch,
        depths / patch,
        subject.axes @ camera.axes.T,
        subject.size / patch if subject.outlines else 0.0,
    )


def _lighting(random: Random) -> Lighting:
    if random.random() < 0.5:
        return Lighting()
    direction = tuple(np.add(Lighting.direction, random.normal(0, 0.3, 3) * (1, 1, 0)))
    background = tuple(np.clip(np.add(Lighting.background, random.normal(0, 0.1, 3)), 0, 1))
    return Lighting(direction, random.uniform(0.2, 0.6), random.uniform(0.2, 0.6), background)


def _varied(subject: Subject, clay_share: float, random: Random) -> Subject:
    """Return the subject stretched along its axes, maybe mirrored, and maybe in clay or in other colours."""
    flip = random.choice([-1, 1])
    matrix = subject.axes.T @ np.diag(np.exp(random.normal(0, 0.14, 3)) * (flip, 1, 1)) @ subject.axes
    outlines = {name: points @ matrix for name, points in subject.outlines.items()}
    if flip < 0 and outlines:
        eyes = [name for name in EYE_OUTLINES if name in outlines]
        swapped = {name: outlines[other] for name, other in zip(eyes, eyes[::-1], strict=True)}
        outlines = {**swapped, MOUTH_OUTLINE: outlines[MOUTH_OUTLINE][::-1]}
        if len(eyes) == 1:  # A lone eye counts as the left, so its "inner" corner stays on the character's right.
            outlines[eyes[0]] = outlines[eyes[0]][[2, 1, 0, 3]]
    face, evidence = subject.face, subject.face.evidence
    if random.random() < clay_share and subject.shows_in_clay:
        evidence = Evidence(evidence.up)
    elif random.random() < 0.4:
        channels = [*random.permutation(3), 3]
        images = [None if each.image is None else each.image[::2, ::2, channels] for each in evidence.materials]
        evidence = replace(evidence, materials=tuple(Material("", image) for image in images))
    uvs, tints = (None if each is None else each[:, ::flip] for each in (evidence.uvs, evidence.tints))
    face = replace(face, vertices=face.vertices @ matrix, triangles=face.triangles[:, ::flip])
    return Subject(replace(face, evidence=replace(evidence, uvs=uvs, tints=tints)), outlines, subject.axes)


def _turned(axes: Floats, random: Random, spreads: tuple[float, float, float]) -> Floats:
    """Return the axes turned at random. The deviations of yaw, pitch and roll are in degrees."""
    return np.asarray(Rotation.from_euler("yxz", random.normal(0, spreads), degrees=True).as_matrix().T @ axes)


def _any_side(axes: Floats, random: Random) -> Floats:
    """Surveys mostly look along one of a character's own axes."""
    yaw = random.choice([0, 0, 0, 90, -90, 180]) + random.normal(0, 20)
    return _rolled(_turned(Camera(np.zeros(3), axes, 1, 1).orbited(yaw).axes, random, (0, 25, 5)), random, 0.3)


def _rolled(axes: Floats, random: Random, share: float) -> Floats:
    """Return the axes, or with the chance `share` axes that are upside down or rolled by any angle."""
    if random.random() > share:
        return axes
    return axes * [[-1], [-1], [1]] if random.random() < 0.7 else _turned(axes, random, (0, 0, 1000))


def _moved(camera: Camera, random: Random, shift: float, zoom: float) -> Camera:
    """`shift` is the deviation of the centre, in halves of the picture, and `zoom` that of the scale's logarithm."""
    centre = camera.centre + random.normal(0, shift * camera.half, 3)
    return replace(camera, centre=centre, half=camera.half * np.exp(random.normal(0, zoom)))


def _survey(subject: Subject, random: Random) -> tuple[Subject, Camera]:
    return subject, _moved(framing.survey(subject.face.vertices, _any_side(subject.axes, random)), random, 0.03, 0.1)


def _head(subject: Subject, random: Random) -> tuple[Subject, Camera]:
    camera = framing.portrait(subject.centre, _any_side(subject.axes, random), 1.3 * subject.size)
    return subject, _moved(camera, random, 0.2, 0.35)


def _portrait(subject: Subject, random: Random) -> tuple[Subject, Camera]:
    axes = _rolled(_turned(subject.axes, random, (14, 17, 8)), random, 0.13)
    return subject, _moved(framing.portrait(subject.centre, axes, 1.05 * subject.size), random, 0.22, 0.25)


def _detail(subject: Subject, random: Random) -> tuple[Subject, Camera]:
    """Return a view of a part of the face, in which nostrils or the corners of an eye must not pass for two eyes."""
    axes = _rolled(_turned(subject.axes, random, (14, 25, 8)), random, 0.4)
    return subject, _moved(framing.portrait(subject.centre, axes, 0.45 * subject.size), random, 0.55, 0.25)


def _elsewhere(subject: Subject, random: Random) -> tuple[Subject, Camera]:
    """Return the subject without its head, and a view of a hand, a buckle or the like. A bust shows its back."""
    face = subject.face
    if subject.outlines:
        is_kept = length(face.vertices - subject.centre) > _HEAD_REACH * subject.size
        if (kept := mesh.within(is_kept, face.triangles)).mean() < 0.15:
            back = _turned(subject.axes * [[-1], [1], [-1]], random, (30, 30, 60))
            return subject, _moved(framing.portrait(subject.centre, back, subject.size), random, 0.3, 0.4)
        per_triangle = {name: getattr(face.evidence, name) for name in ("material_of", "uvs", "tints")}
        evidence = replace(
            face.evidence, **{name: each[kept] for name, each in per_triangle.items() if each is not None}
        )
        face = replace(face, triangles=face.triangles[kept], evidence=evidence)
    points, axes = face.vertices[face.triangles[:, 0]], _any_side(subject.axes, random)
    whole = framing.survey(points, axes)
    if random.random() > 0.25:
        whole = framing.portrait(random.choice(points), axes, whole.half * np.exp(random.uniform(-2.8, -0.7)))
    return Subject(face, {}, subject.axes), whole


def _eye(subject: Subject, random: Random) -> tuple[Subject, Camera]:
    inner, _, outer, _ = eye = subject.eyes[0]
    across = subject.axes @ (outer - inner)
    yaw = np.degrees(np.arctan2(-across[2], abs(across[0]))) * random.uniform(0.2, 1)
    camera = framing.close_up(eye.mean(axis=0), subject.axes, float(length(eye[:, None] - eye).max())).orbited(yaw)
    return subject, _moved(replace(camera, axes=_turned(camera.axes, random, (7, 7, 5))), random, 0.13, 0.22)


def _mouth(subject: Subject, random: Random) -> tuple[Subject, Camera]:
    mouth = subject.outlines[MOUTH_OUTLINE]
    width = max(float(length(mouth[0] - mouth[2])), subject.size / 2)
    camera = framing.close_up((mouth.mean(axis=0) + mouth[1]) / 2, _turned(subject.axes, random, (7, 9, 4)), width)
    return subject, _moved(camera, random, 0.12, 0.2)


def _no_mouth(subject: Subject, random: Random) -> tuple[Subject, Camera]:
    """Return a close-up of what may pass for a mouth on a face that has none: its nose, muzzle or chin."""
    subject, camera = _mouth(subject, random)
    return subject, replace(camera, centre=camera.centre + random.uniform(-0.3, 1) * (subject.centre - camera.centre))


# How each kind of picture is framed.
_VIEWS: dict[str, Callable[[Subject, Random], tuple[Subject, Camera]]] = {
    "survey": _survey,
    "head": _head,
    "portrait": _portrait,
    "detail": _detail,
    "elsewhere": _elsewhere,
    "eye": _eye,
    "mouth": _mouth,
    "no mouth": _no_mouth,
}
