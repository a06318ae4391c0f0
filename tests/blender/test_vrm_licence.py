"""Blender's importer drops a VRM's licence, so the warning about it must come from the file itself."""

from batch_helpers import outcomes, run
from gltf_files import character_file


def test_converting_a_vrm_whose_licence_forbids_changes_gets_a_warning(make_head, tmp_path):
    file = character_file(make_head(3, mesh="decimated"))
    file.make_vrm(1)
    file.json["extensions"]["VRMC_vrm"]["meta"]["modification"] = "prohibited"
    path, report = file.save(tmp_path / "a.vrm"), tmp_path / "report.json"
    assert run(f"--target-file {path} --keys jawOpen --output {tmp_path}/a.blend --report {report}") == 0
    assert sum("licence forbids" in warning for warning in outcomes(report)[0]["warnings"]) == 1
