"""What the tests of the interface do and look at, inside Blender."""

import bmesh
import bpy
import numpy as np

from expression_transfer.scene.editing.modes import edit_vertices
from expression_transfer.scene.marks import read_marks
from expression_transfer.scene.meshes import key_blocks, read_key, rest_positions

ops = bpy.ops.expression_transfer


def state():
    return bpy.context.scene.expression_transfer


def target():
    return state().character(state().target)


def select(obj, vertices):
    """Select only these vertices of an object, in Edit Mode."""
    if obj.mode != "EDIT":
        edit_vertices([obj])
    mesh, wanted = bmesh.from_edit_mesh(obj.data), set(map(int, vertices))
    for element in (*mesh.faces, *mesh.edges):
        element.select = False
    for index, vertex in enumerate(mesh.verts):
        vertex.select = index in wanted
    bmesh.update_edit_mesh(obj.data)


def selection(obj):
    obj.update_from_editmode()
    return {vertex.index for vertex in obj.data.vertices if vertex.select}


def marks(obj):
    obj.update_from_editmode()
    return {mark: set(vertices.tolist()) for mark, vertices in read_marks(obj).items()}


def clicks(head, pair):
    """Both corners and the middle of each half."""
    upper, lower = (head.marks[mark] for mark in pair)
    return [*upper[[0, len(upper) // 2, -1]], lower[len(lower) // 2]]


def offsets(obj, key):
    return read_key(key_blocks(obj)[key]) - rest_positions(obj)


def raised_sliders(obj):
    return {name: round(block.value, 3) for name, block in key_blocks(obj).items() if block.value}


def skin_of(head):
    return head.only(head.objects == "head")


def moves(obj, key):
    return key in key_blocks(obj) and bool(np.any(offsets(obj, key)))
