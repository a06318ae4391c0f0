"""Settings on the command line, and presets from the panel."""

from dataclasses import fields

import bpy
import pytest

from expression_transfer.api import Settings, TransferError
from expression_transfer.cli.arguments import make_parser
from expression_transfer.cli.in_blender import Blender
from expression_transfer.cli.presets import chosen_settings, find_preset, read_preset


def settings(*arguments):
    return chosen_settings(make_parser().parse_args(arguments), Blender().saved_presets())


def test_every_setting_is_an_option():
    text = make_parser().format_help()
    assert all("--" + setting.name.replace("_", "-") in text for setting in fields(Settings))
    assert settings() == Settings()
    assert settings("--eyelids", "left", "--no-lips", "--lid-gap", "2") == Settings(
        eyelids="LEFT", lips=False, lid_gap=2
    )


def test_a_preset_saved_from_the_panel_is_found_by_name_and_options_override_it():
    panel = bpy.context.scene.expression_transfer.settings
    panel.lid_gap, panel.smoothing, panel.eyelids = 2.5, False, "RIGHT"
    bpy.ops.expression_transfer.add_preset(name="Wide Gap")
    try:
        assert settings("--preset", "Wide Gap", "--smoothing") == Settings(lid_gap=2.5, eyelids="RIGHT")
    finally:
        find_preset("Wide Gap", Blender().saved_presets()).unlink()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("print('hello')", "line 2: only lines such as"),
        ("settings.lid_gap = 1 + len('a')", "line 2: 1 . len.* is not a number"),
        ("settings.lid_gaps = 1", "line 2: there is no setting lid_gaps"),
        ("settings.lid_gap = 1,5", "line 2: Setting lid_gap must be a number"),
        ("settings.lid_gap = ", "line 2"),
        ("", "holds no settings"),
    ],
)
def test_a_preset_is_parsed_and_never_run(tmp_path, capsys, line, message):
    (tmp_path / "preset.py").write_text(f"import bpy\n{line}\n")
    with pytest.raises(TransferError, match=message):
        read_preset(tmp_path / "preset.py")
    assert capsys.readouterr().out == ""
