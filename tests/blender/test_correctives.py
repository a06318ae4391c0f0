"""Corrective keys and their drivers, as Blender evaluates them."""

import bpy
import numpy as np
import pytest
from batch_helpers import run

from expression_transfer import api
from expression_transfer.scene.delivery.files import open_file
from expression_transfer.scene.meshes import key_blocks

EYE_KEYS = ["eyeBlinkLeft", "eyeSquintLeft", "eyeLookDownLeft", "eyeWideLeft", "cheekSquintLeft"]


def posed(objects, **values):
    for name in EYE_KEYS:
        key_blocks(objects["head"])[name].value = values.get(name, 0)
    graph = bpy.context.evaluated_depsgraph_get()
    return {name: np.array([v.co for v in obj.evaluated_get(graph).data.vertices]) for name, obj in objects.items()}


def rigged(head, add_objects, **options):
    objects = add_objects(head, "Target")
    api.transfer(None, objects["head"], candidates=objects.values(), keys=EYE_KEYS, **options)
    return objects


@pytest.mark.parametrize(
    "added", [{"eyeSquintLeft": 1, "eyeLookDownLeft": 1, "cheekSquintLeft": 1}, {"eyeWideLeft": 1}]
)
def test_a_shut_eye_stays_as_it_is_under_other_keys_while_the_rest_of_the_face_moves(make_head, add_objects, added):
    head = make_head(2, "anime", "triangles")
    lids = (np.cumsum(head.objects == "head") - 1)[np.r_[head.marks["lid_upper.L"], head.marks["lid_lower.L"]]]
    plain, corrected = rigged(head, add_objects), rigged(head, add_objects, correctives=True, link_parts=False)
    shut = posed(corrected, eyeBlinkLeft=1)
    without, mended = (posed(objects, eyeBlinkLeft=1, **added) for objects in (plain, corrected))
    assert np.abs(without["head"] - shut["head"])[lids].max() > 0.002
    assert np.abs(mended["head"] - shut["head"])[lids].max() < 1e-6
    assert np.abs(mended["lashes"] - shut["lashes"]).max() > 0, "a part is driven even when its sliders are not linked"
    assert "eyeWideLeft" in added or np.abs(mended["head"] - shut["head"]).max() > 0.004
    assert not any("(eye shut)" in name for name in (*key_blocks(plain["head"]), *key_blocks(corrected["eyes"])))
    assert np.array_equal(posed(corrected, **added)["head"], posed(plain, **added)["head"])


def test_a_second_run_adds_no_further_keys_or_drivers(make_head, add_objects):
    objects = rigged(make_head(2, "anime", "triangles"), add_objects, correctives=True)
    drivers = objects["head"].data.shape_keys.animation_data.drivers
    assert len(drivers) == 4
    assert all(curve.driver.is_simple_expression for curve in drivers)
    report = api.transfer(None, objects["head"], candidates=objects.values(), keys=EYE_KEYS, correctives=True)
    assert (len(drivers), report.created, report.refreshed, report.kept) == (4, [], [], [])
    assert set(api.measure(report)) >= set(EYE_KEYS)
    weaker = api.transfer(None, objects["head"], keys=["eyeWideLeft"], strengths={"eyeWideLeft": 0.5})
    assert weaker.refreshed == ["eyeWideLeft", "eyeWideLeft (eye shut)"]


def test_the_command_adds_them_to_a_blend_and_to_no_other_format(make_head, add_objects, folder):
    name = add_objects(make_head(2, "anime", "triangles"), "Target")["head"].name
    options = f"--target {name} --keys eyeBlinkLeft eyeWideLeft --correctives"
    assert run(f"{options} --output out.glb") == 2
    assert not (folder / "out.glb").exists()
    assert run(f"{options} --output out.blend") == 0
    open_file(folder / "out.blend")
    (curve,) = bpy.data.objects[name].data.shape_keys.animation_data.drivers
    assert "eyeWideLeft (eye shut)" in curve.data_path
