"""A face whose skin is cut into several objects."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from scene_helpers import assert_same_motions

from expression_transfer import api
from expression_transfer.solver.model.names import Role
from tools.heads.head import joined
from tools.heads.objects import add_objects, read_keys

KEYS = ["jawOpen", "eyeBlinkLeft", "mouthSmileLeft"]


def cut(head, regions):
    """The head with each region's polygons as an object, and the whole head's vertex for each of its own."""
    numbered = replace(head, colours=np.arange(len(head.vertices))[:, None])
    pieces = [numbered.only_faces(~np.any(list(regions.values()), axis=0))]
    for name, chosen in regions.items():
        piece = numbered.only_faces(chosen)
        pieces.append(replace(piece, objects=np.full(len(piece.vertices), name)))
    parted = joined(*pieces)
    return replace(parted, colours=head.colours[parted.colours[:, 0]]), parted.colours[:, 0]


def around(head, marks, reach):
    rim = head.vertices[np.concatenate([head.marks[mark] for mark in marks])]
    distance = np.linalg.norm(head.face_means(head.vertices)[:, None] - rim, axis=2).min(axis=1)
    return (distance < reach) & (head.face_means(head.having(Role.SKIN)) == 1)


@pytest.mark.parametrize("target", ["head", "lids", "lips"])
def test_any_of_its_objects_can_be_the_target(make_head, target):
    head = replace(make_head(1, mesh="decimated"), keys={})
    whole = add_objects(head, "Whole")
    api.transfer(None, whole["head"], candidates=whole.values(), keys=KEYS)
    expected = read_keys(head, whole)
    for obj in whole.values():
        bpy.data.objects.remove(obj)
    bpy.context.view_layer.update()

    lids, lips = ([mark for mark in head.marks if mark.startswith(word)] for word in ("lid", "lip"))
    parted, old = cut(head, {"lids": around(head, lids, 0.012), "lips": around(head, lips, 0.015)})
    objects = add_objects(parted, "Parted")
    report = api.transfer(None, objects[target], candidates=objects.values(), keys=KEYS)
    found = {name: np.zeros(parted.vertices.shape) for name in KEYS}
    for part, obj in objects.items():
        for name, offsets in read_keys(parted.only_object(part).labelled("head", Role.SKIN, 0), {"head": obj}).items():
            found[name][parted.objects == part] = offsets
    assert_same_motions(found, {name: expected[name][old] for name in KEYS}, 1e-3)
    assert not any(quality.problems for quality in api.measure(report, KEYS).values())
    assert len(api.find_characters(objects.values())) == 1


def test_two_heads_for_one_body_stay_two_characters(make_head):
    head = replace(make_head(5), keys={})
    height = head.face_means(head.vertices)[:, 2]
    parted = cut(head, {"body": height < np.quantile(height, 0.03)})[0]
    ann = add_objects(parted, "Ann")
    chin = head.vertices[head.marks["lip_lower"], 2].min() - 0.03
    bo = add_objects(parted.without("body").moved(lambda at: at + (at[:, 2:] - chin).clip(0) * (0, 0, 0.1)), "Bo")
    characters = api.find_characters(bpy.data.objects)
    assert set(characters) == {ann["head"], bo["head"]}
    assert bo["head"] not in characters[ann["head"]]
