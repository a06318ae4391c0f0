"""The panel and the API harm no file, give away no folder, and explain a lack of memory."""

import bpy
import numpy as np
import pytest
from batch_helpers import keys_in, run
from scene_helpers import add_pair

from expression_transfer import api
from expression_transfer.cli import batch
from expression_transfer.pipeline import transfer
from expression_transfer.scene.delivery.files import open_file, save_file
from expression_transfer.scene.meshes import rest_positions
from expression_transfer.scene.sealed.outlines import write_outlines
from tools.heads.sealing import sealed, true_outlines

ops = bpy.ops.expression_transfer
pytestmark = pytest.mark.usefixtures("folder")


@pytest.fixture
def head():
    state = bpy.context.scene.expression_transfer
    state.source, state.target = add_pair()
    ops.transfer()
    return state.target


def test_marks_and_sheets_replace_only_their_own_kind(folder, head):
    for save in (
        lambda path: api.save_marks([head], path),
        lambda path: api.save_contact_sheet(head, [], path, ["jawOpen"]),
    ):
        (path := folder / "file").write_text("mine")
        with pytest.raises(api.TransferError, match="is there already"):
            save(path)
        assert path.read_text() == "mine"
        path.unlink()
        save(path)
        path.chmod(0o600)
        save(path)
        assert path.stat().st_mode & 0o777 == 0o600


def test_an_export_replaces_its_own_buffer_and_no_other(folder, head):
    (folder / "out.bin").write_text("mine")
    with pytest.raises(RuntimeError, match="out.bin is there already"):
        ops.export(format="GLTF", filepath=str(folder / "out.gltf"))
    assert (folder / "out.bin").read_text() == "mine"
    (folder / "out.bin").unlink()
    for _ in range(2):
        head.data.shape_keys.key_blocks["jawOpen"].data[0].co.x += 0.01
        assert ops.export(format="GLTF", filepath=str(folder / "out.gltf")) == {"FINISHED"}


def test_an_exported_fbx_holds_its_texture_and_no_absolute_path(folder, add_object, make_head):
    add_object(sealed(make_head(2)), "Scan")
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "scene.blend"))
    size = tuple(bpy.data.images[0].size)
    save_file(folder / "out.fbx")
    assert bytes(folder) not in (folder / "out.fbx").read_bytes()
    open_file(folder / "out.fbx")
    assert {tuple(image.size) for image in bpy.data.images if image.packed_file} == {size}


def test_the_open_scene_is_not_written_over_a_later_save(folder, monkeypatch, capsys):
    add_pair()
    bpy.ops.wm.save_as_mainfile(filepath=str(path := folder / "scene.blend"))
    line, prepare = "--source Source --target Target --keys jawOpen --in-place", batch.prepare
    saved = path.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(batch, "prepare", lambda *arguments: (path.write_bytes(b"later"), prepare(*arguments))[1])
        assert run(line) == 1 and "changed during the run" in capsys.readouterr().err
    assert path.read_bytes() == b"later"
    path.write_bytes(saved)
    assert run(line) == 0 and keys_in(path) == ["jawOpen"]


def test_running_out_of_memory_is_a_message(head, monkeypatch):
    monkeypatch.setattr(transfer, "plan_keys", lambda *_, **__: np.empty(2**60, np.uint8))
    with pytest.raises(api.TransferError, match="Ran out of memory"):
        api.transfer(None, head)
    with pytest.raises(RuntimeError, match="^Error: Ran out of memory"):
        ops.transfer()


def test_open_face_does_not_blend_imported_ids(add_object, make_head):
    scan = add_object(sealed(make_head(2)), "Scan")
    write_outlines(scan, true_outlines(make_head(2)))
    ids = np.arange(len(rest_positions(scan)), dtype=np.float32) % 2 * 7
    scan.data.attributes.new("_ID", "FLOAT", "POINT").data.foreach_set("value", ids)
    api.open_face(scan)
    assert {item.value for item in scan.data.attributes["_ID"].data} == {0, 7}
