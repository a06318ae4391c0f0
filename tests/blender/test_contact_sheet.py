"""The picture of every key, the quality figures, and the faces that come with the extension."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from scene_helpers import KEYS, add_pair, add_pair_with_parts, parts_of, scale_motion, scene_state, set_motion

from expression_transfer import api
from expression_transfer.pipeline.review.contact_sheet import LABEL, TILE
from expression_transfer.scene.built_in import add_sample_scene
from expression_transfer.scene.meshes import key_blocks


def tiles(path):
    """(picture, label) of each tile in reading order."""
    image = bpy.data.images.load(str(path))
    pixels = np.array(image.pixels[:]).reshape(image.size[1], image.size[0], 4)[::-1, :, :3]
    rows = pixels.reshape(-1, TILE + LABEL, image.size[0] // TILE, TILE, 3).swapaxes(1, 2)
    return [(tile[:TILE], tile[TILE:]) for row in rows for tile in row]


def test_each_key_has_a_labelled_tile_that_shows_it(tmp_path):
    source, objects = add_pair_with_parts()
    set_motion(source, "あ", 0)
    api.transfer(source, objects["head"], target_parts=parts_of(objects))
    key_blocks(objects["head"])["jawOpen"].value = 1
    before = scene_state()
    api.save_contact_sheet(objects["head"], parts_of(objects), tmp_path / "sheet.png")
    assert scene_state() == before and [path.name for path in tmp_path.iterdir()] == ["sheet.png"]
    (rest, _), *posed = tiles(tmp_path / "sheet.png")
    changed = {
        name: np.argwhere(np.abs(tile[0] - rest).max(axis=2) > 0.1)
        for name, tile in zip([*KEYS, "あ"], posed, strict=False)
    }
    row, column = changed["eyeBlinkLeft"].mean(axis=0)
    assert row < TILE / 2 < column, "the character's left eye is at the upper right"
    assert changed["jawOpen"][:, 0].mean() > TILE / 2 and len(changed["あ"]) == 0
    labels = [label for _, label in posed[: len(changed)]]
    assert all(label.max() > 0.5 for label in labels) and len({label.tobytes() for label in labels}) == len(labels)


def test_a_sheet_shows_textures_through_cut_outs_and_the_worst_mix_in_red(make_head, add_objects, tmp_path):
    head = make_head(None, keys=True)
    keys = {"jawOpen": head.keys["jawOpen"], "mouthClose": 0.3 * head.keys["mouthClose"]}
    objects = add_objects(replace(head, keys=keys), "Head")
    for part, colour in {"head": (0, 1, 0, 1), "brows": (1, 0, 1, 0), "teeth": (0, 0, 1, 1)}.items():
        material, image = bpy.data.materials.new(part), bpy.data.images.new(part, 4, 4, alpha=True)
        material.use_nodes, image.generated_color = True, colour
        tree = material.node_tree
        (texture := tree.nodes.new("ShaderNodeTexImage")).image = image
        for output, socket in (("Color", "Base Color"), ("Alpha", "Alpha")):
            tree.links.new(texture.outputs[output], tree.nodes["Principled BSDF"].inputs[socket])
        objects[part].data.materials.clear()
        objects[part].data.materials.append(material)
        objects[part].data.uv_layers.new()
    api.save_contact_sheet(objects["head"], parts_of(objects), tmp_path / "sheet.png")
    (rest, _), (jaw, jaw_label), _, (chewing, chewing_label), *_ = tiles(tmp_path / "sheet.png")

    def share(picture, colour):
        return (((picture > 0.4) == colour) & ((picture < 0.1) != colour)).all(axis=2).mean()

    assert share(rest, (0, 1, 0)) > 0.5 and share(rest, (1, 0, 1)) == 0
    assert share(jaw, (0, 0, 1)) > share(chewing, (0, 0, 1)) > share(rest, (0, 0, 1))
    assert chewing_label[0, 0, 0] > 0.5 > jaw_label[0, 0, 0]


def test_a_head_without_keys_has_no_sheet(tmp_path):
    with pytest.raises(api.TransferError, match='"Target" has no shape keys'):
        api.save_contact_sheet(add_pair()[1], [], tmp_path / "sheet.png")


def test_quality_is_measured_on_what_the_mesh_holds_now():
    source, objects = add_pair_with_parts()
    report = api.transfer(source, objects["head"], target_parts=parts_of(objects))
    assert api.measure(report, "eyeBlinkLeft")["eyeBlinkLeft"].eye_showing < 1
    scale_motion(objects["head"], "eyeBlinkLeft", 0.5)
    quality = api.measure(report)
    assert list(quality) == KEYS and quality["eyeBlinkLeft"].eye_showing > 10
    assert quality["eyeBlinkLeft"].problems and len(quality["eyeBlinkLeft"].trouble["Target"])


def test_the_built_in_face_as_an_object_is_the_same_source():
    source, target = add_sample_scene()
    assert len(source.data.vertices) != len(target.data.vertices) and not key_blocks(target)
    report = api.transfer(source, target)
    assert len(report.created) == 52 and not report.detected and not report.warnings
    assert not api.transfer(None, target).kept
