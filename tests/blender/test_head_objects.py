"""The modelled test heads arrive in Blender with their textures and bones."""

import bpy
import numpy as np
import pytest

from expression_transfer.solver.model.names import Role
from tools import heads


def test_the_armature_opens_the_game_heads_mouth(add_object):
    head = heads.game_head(seams=True)
    obj = add_object(head, "Game")
    jaw = obj.parent.pose.bones["Bip01 Jaw"]
    jaw.location.y = 0.01
    posed = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices
    moved = np.linalg.norm([vertex.co for vertex in posed] - head.vertices, axis=1)
    assert jaw.parent.name == "Bip01 Head"
    assert moved == pytest.approx(0.01 * head.bones["Bip01 Jaw"].weights, abs=1e-6)
    assert moved[head.having(Role.TONGUE)].min() > 0.009


def test_objects_share_one_armature_and_cards_are_mostly_clear(add_objects):
    objects = add_objects(heads.anime_head(), "Anime")
    assert {obj.parent.name for obj in objects.values()} == {"Anime.rig"}
    assert set(bpy.context.selected_objects) == set(objects.values())
    mesh = objects["head"].data
    for name, least, most in (("FaceBrow_00_FACE", 0.02, 0.5), ("Face_00_SKIN", 1, 1)):
        nodes = mesh.materials[name].node_tree.nodes
        image = nodes["Image Texture"].image
        alpha = np.reshape(image.pixels[:], (image.size[1], -1, 4))[..., 3]
        polygons = [each for each in mesh.polygons if each.material_index == mesh.materials.find(name)]
        uvs = [np.mean([mesh.uv_layers[0].uv[at].vector for at in each.loop_indices], axis=0) for each in polygons]
        columns, rows = (np.array(uvs) * image.size).astype(int).T
        assert least <= alpha[rows, columns].mean() <= most
        assert image.packed_file and nodes["Principled BSDF"].inputs["Alpha"].is_linked == (most < 1)
