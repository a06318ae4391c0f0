"""What the solver's tests look at, worked out from a head's true marks and without the solver's own gauge."""

import numpy as np

from expression_transfer.solver import Role
from expression_transfer.solver.geometry.curves import resample
from expression_transfer.solver.geometry.raster import depth_image


def dense(result, head):
    return {name: motion.dense(len(head.vertices)) for name, motion in result.keys.items()}


def norms(vectors):
    return np.linalg.norm(vectors, axis=-1)


def width(head, mark):
    return norms(np.subtract(*head.vertices[head.marks[mark][[0, -1]]]))


def lid_gap(head, offsets, side="L"):
    """Mean distance from the upper lid to the lower, in eye widths."""
    posed = head.vertices + offsets
    upper, lower = (resample(posed[head.marks[f"lid_{lid}.{side}"]], 100) for lid in ("upper", "lower"))
    return norms(upper[:, None] - lower).min(axis=1).mean() / width(head, f"lid_upper.{side}")


def lip_shift(head, offsets):
    """Upper minus lower lip motion in the middle of an upright head's mouth, in mouth widths."""
    upper, lower = (
        offsets[chain[np.abs(head.vertices[chain, 0]).argmin()]]
        for chain in (head.marks["lip_upper"], head.marks["lip_lower"])
    )
    return (upper - lower) / width(head, "lip_upper")


def in_view(head, offsets, roles, mark, yaw=0.0):
    """Which of 100 x 100 pixels around a mark show these roles, seen from the front of an upright head."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    axes = np.array([[cos, sin, 0], [0, 0, 1], [sin, -cos, 0]])
    points = (head.vertices + offsets - head.vertices[head.marks[mark]].mean(axis=0)) @ axes.T
    points = points / width(head, mark) * 55 + 50
    wanted, skin = (
        depth_image(points, head.triangles[chosen[head.triangles].all(axis=1)], 100)
        for chosen in (np.isin(head.roles, [role.value for role in roles]), head.having(Role.SKIN))
    )
    return wanted > skin


def strain(head, offsets, role):
    """The largest relative change in length among the edges of a role."""
    start, end = head.triangles[head.having(role)[head.triangles].all(axis=1), :2].T
    rest = head.vertices[start] - head.vertices[end]
    return np.abs(norms(rest + offsets[start] - offsets[end]) / norms(rest) - 1).max()


def relative_error(keys, truth):
    found, wanted = (np.array([some[name] for name in truth]) for some in (keys, truth))
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)
