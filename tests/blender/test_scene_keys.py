"""Source keys of every kind."""

import numpy as np
import pytest
from scene_helpers import (
    KEYS,
    add_pair,
    add_pair_with_parts,
    assert_same_motions,
    motions,
    parts_of,
    set_motion,
    shown_positions,
    source_head,
    target_head,
)

from expression_transfer import api
from expression_transfer.scene.meshes import key_blocks, rest_positions
from expression_transfer.solver.model.names import Role


def test_a_key_relative_to_another_gives_its_own_motion():
    source, target = add_pair()
    plain = motions(source)
    set_motion(source, "grin", plain["jawOpen"] + plain["mouthSmileLeft"]).relative_key = key_blocks(source)["jawOpen"]
    api.transfer(source, target)
    found = motions(target)
    assert np.abs(found["grin"] - found["mouthSmileLeft"]).max() < 2e-5
    key_blocks(target)["grin"].value = key_blocks(target)["jawOpen"].value = 1
    mix = shown_positions(target) - rest_positions(target)
    assert np.abs(mix - found["jawOpen"] - found["mouthSmileLeft"]).max() < 2e-5


def test_a_masked_key_gives_the_masked_motion():
    source, target = add_pair()
    brows = motions(source)["browInnerUp"]
    share = np.clip(source_head().vertices[:, 0] * 50 + 0.5, 0, 1).astype(np.float32)
    group = source.vertex_groups.new(name="Left")
    for index in np.flatnonzero(share).tolist():
        group.add([index], share[index], "REPLACE")
    set_motion(source, "masked", brows).vertex_group = "Left"
    set_motion(source, "by hand", brows * share[:, None])
    api.transfer(source, target)
    found = motions(target)
    assert np.abs(found["masked"] - found["by hand"]).max() < 2e-5 < np.abs(found["masked"]).max()
    assert np.abs(found["masked"] - found["browInnerUp"]).max() > 1e-3


def test_names_order_and_ranges_are_exact():
    source, target = add_pair()
    names = ["vrc.v_sil", "--- Visemes ---", "まばたき", "JAWOPEN", 'say "a" \\ [1]', "ü" * 31, "Key.001"]
    for name in names:
        set_motion(source, name, 0)
    ranges = {"jawOpen": (-0.5, 2), "browInnerUp": (-3, -2), "JAWOPEN": (2, 3)}
    for name, (low, high) in ranges.items():
        block = key_blocks(source)[name]
        block.slider_min, block.slider_max, block.slider_min = -10, high, low
    api.transfer(source, target)
    blocks = key_blocks(target)
    assert list(blocks) == KEYS + names
    assert {name: (blocks[name].slider_min, blocks[name].slider_max) for name in ranges} == ranges
    assert not any(block.value for name, block in blocks.items() if name not in ("browInnerUp", "JAWOPEN"))
    assert not any(motions(target)[name].any() for name in names)


def test_a_source_key_called_basis_leaves_the_rest_shape_alone():
    source, target = add_pair()
    source.data.shape_keys.reference_key.name = "Neutral"
    key_blocks(source)["jawOpen"].name = "Basis"
    api.transfer(source, target)
    assert motions(target)["Basis"].any()
    assert np.array_equal(rest_positions(target), target_head().vertices.astype(np.float32))


def test_keys_that_move_everything_or_collapse_a_part_do_not_explode():
    source, target = add_pair()
    points, tongue = source_head().vertices, source_head().having(Role.TONGUE)
    set_motion(source, "shift", np.array([0.01, 0, 0.02]))
    set_motion(source, "hide", (points[tongue].mean(axis=0) - points) * tongue[:, None])
    report = api.transfer(source, target)
    for name in ("shift", "hide"):
        if name in report.skipped:
            assert name not in key_blocks(target) and name in report.summary()
        else:
            assert 0.4 < np.abs(motions(target)[name]).max() / np.abs(motions(source)[name]).max() < 2


def test_the_head_gets_every_key_and_each_part_those_that_move_it():
    source, objects = add_pair_with_parts()
    api.transfer(source, objects["head"], target_parts=parts_of(objects))
    assert list(key_blocks(objects["head"])) == KEYS
    assert "jawOpen" in key_blocks(objects["teeth"]) and "eyeBlinkLeft" not in key_blocks(objects["teeth"])
    assert all(offsets.any() for part in parts_of(objects) for offsets in motions(part).values())


@pytest.mark.parametrize("link_parts", [True, False])
def test_the_head_slider_drives_the_parts(link_parts):
    source, objects = add_pair_with_parts()
    teeth = objects["teeth"]
    api.transfer(source, objects["head"], target_parts=[teeth], link_parts=link_parts)
    key_blocks(objects["head"])["jawOpen"].value = 0.5
    expected = rest_positions(teeth) + 0.5 * link_parts * motions(teeth)["jawOpen"]
    assert np.abs(shown_positions(teeth) - expected).max() < 1e-6


def test_a_source_in_several_objects_gives_the_same_keys(add_object, add_objects):
    source, target = add_pair()
    api.transfer(source, target)
    pieces, other = add_objects(source_head(), "Pieces"), add_object(target_head(), "Other")
    pieces["head"].shape_key_remove(key_blocks(pieces["head"])["browInnerUp"])
    api.transfer(pieces["head"], other, source_parts=parts_of(pieces))
    assert list(key_blocks(other)) == KEYS, "a key that only a part has comes last"
    assert_same_motions(*({name: motions(obj)[name] for name in KEYS[:-1]} for obj in (other, target)), 2e-4)


def test_chosen_keys_and_strengths(add_object):
    source, target = add_pair()
    api.transfer(source, target)
    other = add_object(target_head(), "Other")
    report = api.transfer(source, other, keys=["browInnerUp", "jawOpen"], strengths={"jawOpen": 0.5})
    full = motions(target)
    assert_same_motions(motions(other), {"jawOpen": full["jawOpen"] / 2, "browInnerUp": full["browInnerUp"]})
    assert report.keys == report.created == ["jawOpen", "browInnerUp"]


def test_five_hundred_keys():
    source, target = add_pair()
    brows = motions(source)["browInnerUp"]
    for index in range(500):
        set_motion(source, f"brow {index}", brows * (0.5 + index / 1000))
    api.transfer(source, target)
    assert len(key_blocks(target)) == 500 + len(KEYS)
    assert np.abs(motions(target)["brow 499"]).max() > 1e-3
