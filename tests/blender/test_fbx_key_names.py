"""Unreal cuts a deformer's name off each key that starts with it, so no deformer may be named like that."""

import pytest
from batch_helpers import run, save
from io_scene_fbx import parse_fbx


def deformers_by_key(path):
    top = {node.id: node.elems for node in parse_fbx.parse(str(path))[0].elems}
    deformers = [node.props for node in top[b"Objects"] if node.id == b"Deformer"]
    names = {number: name.split(b"\0")[0].decode() for number, name, kind in deformers if b"BlendShape" in kind}
    links = (link.props[1:3] for link in top[b"Connections"])
    return [(names[channel], names[owner]) for channel, owner in links if channel in names and owner in names]


@pytest.mark.parametrize(("given", "has_own_key"), [("fbx", False), ("fbx", True), ("blend", False)])
def test_no_deformer_is_a_prefix_of_its_keys(make_head, add_objects, tmp_path, given, has_own_key):
    tongue = add_objects(make_head(3, mesh="decimated"), "Head")["tongue"]
    tongue.name = tongue.data.name = "Tongue"
    if has_own_key:
        tongue.shape_key_add(name="Basis")
        tongue.shape_key_add(name="curl").data[0].co.z += 0.001
    save(tmp_path / f"head.{given}")
    assert run(f"--target-file {tmp_path}/head.{given} --keys tongueOut --output {tmp_path}/out.fbx") == 0
    pairs = deformers_by_key(tmp_path / "out.fbx")
    assert any(key == "tongueOut" and deformer.startswith("Tongue") for key, deformer in pairs)
    assert not [(key, deformer) for key, deformer in pairs if key.lower().startswith(deformer.lower())]
