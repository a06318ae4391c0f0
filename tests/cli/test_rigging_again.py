"""The command on its own output, and on files whose own keys, scenes and instances could mislead it."""

from dataclasses import replace

import numpy as np
import pytest
from gltf_files import Opened, bearded_vrm, character_file, new_findings, y_up

from expression_transfer.files import transfer_file
from expression_transfer.formats.gltf.animations import read_clips
from expression_transfer.formats.gltf.store import GltfStore
from expression_transfer.pipeline.stores import reading
from expression_transfer.solver import detection

FEW = ["eyeBlinkLeft", "eyeBlinkRight", "jawOpen", "mouthSmileLeft"]


@pytest.fixture
def head(make_head):
    return make_head(3, mesh="decimated")


def size(path):
    return sum(file.stat().st_size for file in (path, *GltfStore(path).document.side_files()))


@pytest.mark.parametrize("suffix", [".glb", ".gltf"])
def test_other_options_give_other_keys_and_the_file_does_not_grow(tmp_path, head, suffix):
    paths = [tmp_path / folder / f"a{suffix}" for folder in ("in", "first", "second", "fresh")]
    character_file(head).save(paths[0])
    transfer_file(paths[0], paths[1], keys=FEW, style="ANIME")
    entry = transfer_file(paths[1], paths[2], keys=FEW, style="CARTOON")
    transfer_file(paths[0], paths[3], keys=FEW, style="CARTOON")
    assert entry["refreshed"] == FEW and not entry["kept"] and not entry["own_keys"]
    for key in FEW:
        assert np.array_equal(Opened(paths[2]).morph("head", key), Opened(paths[3]).morph("head", key))
    assert size(paths[2]) < 1.01 * size(paths[3])
    assert new_findings((paths[0], paths[2])) == [{}]


def test_overwriting_its_own_keys_changes_no_byte(tmp_path, head):
    paths = [character_file(head).save(tmp_path / "a.glb"), tmp_path / "b.glb", tmp_path / "c.glb"]
    for before, after in zip(paths, paths[1:], strict=False):
        transfer_file(before, after, keys=FEW, overwrite_keys=True)
    assert paths[1].read_bytes() == paths[2].read_bytes()


def test_a_key_that_was_edited_in_the_file_is_kept(tmp_path, head):
    transfer_file(character_file(head).save(tmp_path / "a.glb"), path := tmp_path / "b.glb", keys=FEW)
    opened = Opened(path)
    target = opened.mesh("head")["primitives"][0]["targets"][FEW.index("jawOpen")]
    values = bytes(opened.view(opened.json["accessors"][target["POSITION"]]["sparse"]["values"]["bufferView"]))
    path.write_bytes(path.read_bytes().replace(values, (np.frombuffer(values, "<f4") * np.float32(0.9)).tobytes()))
    entry = transfer_file(path, tmp_path / "c.glb", keys=FEW, style="CARTOON")
    assert entry["kept"] == [{"object": "head", "key": "jawOpen", "reason": "edited by hand"}]


@pytest.mark.parametrize("record", [7, "{", '{"version": 1, "keys": {"jawOpen": {"sketch": "x"}}}'])
def test_a_run_that_can_change_nothing_says_so(tmp_path, head, record):
    file = character_file(replace(head, keys={"jawOpen": 0.01 * head.vertices}), ["jawOpen"])
    file.json["meshes"][0]["extras"]["expression_transfer"] = record
    entry = transfer_file(file.save(tmp_path / "a.glb"), tmp_path / "b.glb", keys=["jawOpen"])
    assert any("--overwrite-keys" in warning for warning in entry["warnings"])


def test_a_part_with_its_own_spelling_gains_no_second_key(tmp_path, head):
    own = (head.objects == "teeth")[:, None] * np.float32((0, 0, -0.01))
    path = character_file(replace(head, keys={"Jaw_Open": own}), ["Jaw_Open"]).save(tmp_path / "a.glb")
    transfer_file(path, tmp_path / "b.glb", keys=["jawOpen"])
    assert [Opened(tmp_path / "b.glb").keys(name) for name in ("head", "teeth")] == [["jawOpen"], ["Jaw_Open"]]


def test_a_character_in_another_scene_is_named(tmp_path, head):
    file = character_file(head)
    file.add("scenes", {"nodes": [file.add("nodes", {"name": "Understudy", "mesh": 0})]})
    entry = transfer_file(file.save(tmp_path / "a.glb"), tmp_path / "b.glb", keys=["jawOpen"])
    assert any("Understudy" in warning for warning in entry["warnings"])


@pytest.mark.parametrize("height", [0, 1])
def test_instances_are_named_if_they_are_in_the_face(tmp_path, head, height):
    file, ball = character_file(head), head.only_object("eyes")
    eyes = GltfStore(file.save(tmp_path / "a.glb")).shown["eyes"].in_world().mean(axis=0) + (0, 0, height)
    attributes = {"TRANSLATION": file.accessor(y_up(np.array([eyes, eyes + (0.01, 0, 0)])))}
    mesh = file.mesh(y_up(ball.vertices - ball.vertices.mean(axis=0)), ball.triangles)
    file.node(name="Balls", mesh=mesh, extensions={"EXT_mesh_gpu_instancing": {"attributes": attributes}})
    entry = transfer_file(file.save(tmp_path / "a.glb"), tmp_path / "b.glb", keys=["jawOpen"])
    assert any("Balls" in warning for warning in entry["warnings"]) == (height == 0)


def test_a_file_is_searched_once_and_read_for_the_search_and_the_transfer(tmp_path, head, monkeypatch):
    searched, read, complete_marks, pieces = [], [], detection.complete_marks, reading._pieces

    def search(face):
        searched.extend([face] * bool(detection.missing_marks(face)))
        return complete_marks(face)

    monkeypatch.setattr(detection, "complete_marks", search)
    monkeypatch.setattr(reading, "_pieces", lambda *arguments: read.append(1) or pieces(*arguments))
    transfer_file(character_file(head).save(tmp_path / "a.glb"), tmp_path / "b.glb", strict=True, contact_sheet=True)
    assert (len(searched), len(read)) == (1, 2)


@pytest.mark.parametrize("version", [0, 1])
def test_a_fitted_mesh_plays_in_the_clips_and_animations_of_the_head(tmp_path, built_in, version):
    transfer_file(
        original := bearded_vrm(built_in, version).save(tmp_path / "a.vrm"), tmp_path / "b.vrm", fit_meshes=["beard"]
    )
    store = GltfStore(tmp_path / "b.vrm")
    meshes = [store.shown["beard"]]
    assert store.vrm_clips(meshes)["aa"] == [(0, "A", 0.8)]
    assert [(clip.name, clip.values["A"].tolist()) for clip in read_clips([meshes[0].instance])] == [("Talk", [0, 1])]
    assert new_findings((original, tmp_path / "b.vrm")) == [{}]
