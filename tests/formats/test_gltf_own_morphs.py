"""A file's own morphs mean the same after new ones are added, whatever their names and attributes."""

import numpy as np
from gltf_files import File, Opened, assert_only_morphs_added, new_findings, tube

from expression_transfer.formats.gltf.animations import read_clips
from expression_transfer.formats.gltf.morphs import add_morphs
from expression_transfer.formats.gltf.saving import save_document
from expression_transfer.formats.gltf.store import GltfStore
from expression_transfer.formats.gltf.vrm import read_vrm_clips
from expression_transfer.solver import Motion


def three_morphs():
    """A tube whose morph number n lifts vertex n."""
    file, (positions, triangles) = File(), tube()
    file.skeleton()
    morphs = {f"own{number}": np.outer(np.arange(len(positions)) == number, (0, 1, 0)) for number in range(3)}
    node = file.node(name="Head", mesh=file.mesh(positions, triangles, morphs, pieces=2))
    return file, node, positions


def with_new_key(path):
    model = GltfStore(path)
    add_morphs(model.document, {model.instances[0]: {"new": Motion(np.array([9]), np.array([(0, 0, 0.1)]))}})
    save_document(model.document, output := path.with_stem("out"))
    return output


def test_morphs_that_share_a_name_keep_their_clips_animations_and_names(tmp_path):
    file, node, _ = three_morphs()
    file.json["meshes"][0]["extras"]["targetNames"] = ["shape"] * 3
    file.clip("wave", [node], [(0, 0, 0), (0.25, 0.5, 1)])
    file.make_vrm(1, preset={"aa": {"morphTargetBinds": [{"node": node, "index": 2, "weight": 1.0}]}})
    model = GltfStore(original := file.save(tmp_path / "in.vrm"))
    (head,) = model.instances

    def lifted_vertex(name):
        return head.offsets(head.key_names.index(name))[:, 2].argmax()

    assert head.key_names == ["shape", "shape.001", "shape.002"], "as Blender's importer names them"
    assert [lifted_vertex(bind.key) for bind in read_vrm_clips([head])["aa"]] == [2]
    (clip,) = read_clips([head])
    assert {lifted_vertex(name): values[-1] for name, values in clip.values.items()} == {0: 0.25, 1: 0.5, 2: 1}
    output = with_new_key(original)
    assert_only_morphs_added(original, output)
    assert Opened(output).keys("Head") == ["shape", "shape", "shape", "new"]


def test_all_targets_of_a_primitive_have_the_same_attributes(tmp_path):
    file, _, positions = three_morphs()
    colours = file.accessor(np.full((len(positions), 4), 0.5), target=34962)
    for primitive in file.json["meshes"][0]["primitives"]:
        primitive["attributes"]["COLOR_0"] = primitive["targets"][1]["COLOR_0"] = colours
    output = with_new_key(original := file.save(tmp_path / "in.glb"))
    for primitive in Opened(output).mesh("Head")["primitives"]:
        assert [sorted(target) for target in primitive["targets"]] == [["COLOR_0", "NORMAL", "POSITION"]] * 4
    assert not Opened(output).morph("Head", "new", "COLOR_0").any()
    assert_only_morphs_added(original, output)
    assert new_findings((original, output)) == [{}]
