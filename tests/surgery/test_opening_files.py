"""--open-face on glTF files, with no Blender."""

import json
from dataclasses import replace

import numpy as np
import pytest
from gltf_files import File, Opened, generated_file, new_findings, packed_copy, y_up
from opening_checks import SKIN_SRGB, front_view, is_like

from expression_transfer.cli import command
from expression_transfer.files import TransferError, transfer_file
from expression_transfer.formats.gltf.store import GltfStore
from expression_transfer.formats.mark_files import read_marks_and_outlines
from expression_transfer.pipeline.stores.reading import read_face
from expression_transfer.solver.model.colours import is_red, is_white
from expression_transfer.solver.surgery.pieces import MATERIALS, TEETH, TONGUE
from tools import heads
from tools.heads.sealing import sealed, true_outlines

KEYS = ["eyeBlinkLeft", "jawOpen"]


@pytest.fixture(scope="module")
def person(make_head):
    return make_head(2)


def write_outlines(path, outlines):
    path.write_text(json.dumps({"version": 1, "outlines": {name: line.tolist() for name, line in outlines.items()}}))
    return path


def test_a_generated_file_talks_after_one_command_and_only_its_head_has_changed(tmp_path, person, capsys):
    original, output = generated_file(sealed(person)).save(tmp_path / "a.glb"), tmp_path / "b.glb"
    with pytest.raises(TransferError, match="use Open Face first$"):
        transfer_file(original, output)
    assert command.run(f"--target-file {original} --output {output}".split()) != 0
    assert "pass --open-face" in "".join(capsys.readouterr())
    entry = transfer_file(original, output, open_face=True, keys=KEYS, save_marks=tmp_path / "m.json")
    assert 'Gave "Scan" lids, eyeballs, lips, a mouth, teeth and a tongue' in entry["notes"]
    assert new_findings((original, output)) == [{}]
    before, after = Opened(original), Opened(output)
    assert after.mesh("Hat") == before.mesh("Hat") and after.json["nodes"] == before.json["nodes"]
    assert after.json["materials"][:1] == before.json["materials"] and after.keys("Scan") == ["taller", *KEYS]
    skin, eyes = (each["pbrMetallicRoughness"] for each in after.json["materials"][:2])
    assert eyes["roughnessFactor"] < 0.2 and eyes["baseColorTexture"] == skin["baseColorTexture"]

    model = GltfStore(output)
    head = model.instances[0]
    face = replace(read_face([model.shown[head.name]]).face, vertices=head.positions)
    eye, lips = (true_outlines(person)[name] for name in ("eye.L", "mouth"))
    assert is_like(front_view(face, eye)[0], front_view(sealed(person).face(), eye)[0], 0.15).mean() > 0.93
    assert is_like(front_view(face, eye, head.offsets(1))[0][35:65, 40:60], SKIN_SRGB).mean() > 0.7
    seen = front_view(face, lips, head.offsets(2), 1)[1]
    assert [material["name"] for material in after.json["materials"][len(before.json["materials"]) + 1 :]] == [
        "Face Parts"
    ]
    colours = face.evidence.colours_of(seen[seen >= 0])
    assert is_white(colours).any() and is_red(colours).any() and (colours[:, :3].max(axis=1) < 0.3).any()
    on_skin = head.triangles[head.primitive_of < 2].ravel()
    assert np.median(np.abs(head.offsets(0)[on_skin, 2] - 0.1 * head.positions[on_skin, 2])) < 1e-5
    assert set(read_marks_and_outlines(tmp_path / "m.json")[1].points) == {"eye.L", "eye.R", "mouth"}


def test_a_bare_slit_in_a_hollow_head_is_lined_before_it_is_rigged(tmp_path, person):
    def saved(head):
        file = File()
        file.node(name="Head", mesh=file.mesh(y_up(head.vertices), head.triangles))
        return file.save(tmp_path / "a.glb")

    toothed, output = heads.topology.with_holes(person), tmp_path / "b.glb"
    with pytest.raises(TransferError, match="bare slit.*use Open Face first"):
        transfer_file(original := saved(toothed.without("teeth", "tongue")), output, keys=KEYS)
    assert not output.exists()
    assert "a mouth" in " ".join(transfer_file(original, output, open_face=True, keys=KEYS)["notes"])
    transfer_file(saved(toothed), tmp_path / "c.glb", keys=KEYS)


def test_saved_outlines_open_skinned_and_packed_copies(tmp_path, person):
    original = generated_file(sealed(person), skinned=True).save(tmp_path / "in" / "a.glb")
    copies = [original, packed_copy(original, "draco"), packed_copy(original, "meshopt")]
    marks = tmp_path / "m.json"
    assert command.run(f"--target-file {original} --open-face --save-marks {marks}".split()) == 0
    line = f"--target-file {original.parent} --open-face --no-teeth --marks {marks} --keys jawOpen"
    assert command.run([*line.split(), "--output", f"{tmp_path}/out/"]) == 0
    outputs = [tmp_path / "out" / copy.name for copy in copies]
    assert new_findings(*zip(copies, outputs, strict=True)) == [{}] * 3
    for output in outputs:
        model = GltfStore(output)
        head = max(model.instances, key=lambda one: len(one.stored))
        in_mouth = np.flatnonzero(head.primitive_of == head.primitive_of.max())
        swatches = (read_face([model.shown[head.name]]).face.evidence.uvs[in_mouth, 0, 0] * len(MATERIALS)).astype(int)
        assert TEETH not in swatches
        tongue = head.triangles[in_mouth[swatches == TONGUE]]
        assert (head.weights[tongue, 0] > 0.99).all()
        assert head.offsets(head.key_names.index("jawOpen"))[tongue][..., 2].mean() < -0.005


def test_vertex_colours_paint_the_eye_and_leave_the_teeth_white(tmp_path, person):
    original = generated_file(sealed(heads.subdivided(person)), "colours").save(tmp_path / "a.glb")
    marks = write_outlines(tmp_path / "m.json", true_outlines(person))
    transfer_file(original, tmp_path / "b.glb", open_face=True, keys=KEYS, marks=marks)
    assert new_findings((original, tmp_path / "b.glb")) == [{}]
    primitives = Opened(tmp_path / "b.glb").mesh("Scan")["primitives"]
    assert ["COLOR_0" in entry["attributes"] for entry in primitives] == [True] * 2 + [False]


def test_an_eye_that_a_uv_seam_crosses_is_not_streaked(tmp_path, person):
    outlines = true_outlines(person)
    original = generated_file(sealed(person), seam_at=outlines["eye.L"][:, 2].mean()).save(tmp_path / "a.glb")
    marks = write_outlines(tmp_path / "m.json", outlines)
    transfer_file(original, tmp_path / "b.glb", open_face=True, keys=KEYS, marks=marks)
    uvs = GltfStore(tmp_path / "b.glb").shown["Scan"].appearance[2]
    assert np.ptp(uvs[..., 0], axis=1).max() < 0.5


def test_wrong_outlines_and_idle_options_write_nothing(tmp_path, person):
    original, output = generated_file(sealed(person)).save(tmp_path / "a.glb"), tmp_path / "b.glb"
    afloat = write_outlines(
        tmp_path / "m.json", {name: line - (0, 0.05, 0) for name, line in true_outlines(person).items()}
    )
    (tmp_path / "bad.json").write_text('{"version": 1, "outlines": {"mouth": [[0, 0], [1, 1], [2, 2]]}}')
    for options, message in [
        ({"open_face": True, "marks": afloat}, "lies off the surface"),
        (
            {"open_face": True, "marks": tmp_path / "bad.json"},
            "not a valid mark file: The outline of the mouth must be",
        ),
        ({"marks": afloat}, "only outlines"),
        ({"no_teeth": True}, "needs --open-face"),
    ]:
        with pytest.raises(TransferError, match=message):
            transfer_file(original, output, **options)
        assert not output.exists()


@pytest.mark.parametrize("kind", [5121, 5126])
def test_whole_number_attributes_are_not_blended(tmp_path, person, kind):
    file = generated_file(sealed(person))
    primitives = file.json["meshes"][0]["primitives"]
    count = file.json["accessors"][primitives[0]["attributes"]["POSITION"]]["count"]
    ids = file.accessor(np.arange(count)[:, None] % 2 * np.full(4, 7), kind, 34962)
    if kind == 5121:  # a single byte for each vertex, padded to four
        file.json["accessors"][ids]["type"] = "SCALAR"
        file.json["bufferViews"][file.json["accessors"][ids]["bufferView"]]["byteStride"] = 4
    for primitive in primitives:
        primitive["attributes"]["_ID"] = ids
    original, marks = file.save(tmp_path / "a.glb"), write_outlines(tmp_path / "m.json", true_outlines(person))
    transfer_file(original, tmp_path / "b.glb", open_face=True, keys="jawOpen", marks=marks)
    assert new_findings((original, tmp_path / "b.glb")) == [{}]
    output = Opened(tmp_path / "b.glb")
    for primitive in output.mesh("Scan")["primitives"][:2]:
        index = primitive["attributes"]["_ID"]
        assert set(output.values(index).ravel()) == {0, 7} and output.json["accessors"][index]["componentType"] == kind
