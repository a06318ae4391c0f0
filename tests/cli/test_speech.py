"""--speech and --save-take, in a plain Python."""

import json
import shutil

import pytest
from gltf_files import character_file, new_findings

from expression_transfer.cli import command
from expression_transfer.files import TransferError, save_speech, transfer_file
from expression_transfer.formats.gltf.animations import read_clips
from expression_transfer.formats.gltf.store import GltfStore
from expression_transfer.formats.takes import read_take
from tools.voices import LINE, recording


def run(line):
    return command.run(line.split())


@pytest.fixture
def folder(tmp_path, monkeypatch, make_head):
    """The working directory, with a head that has no keys, and two lines of which one has a text."""
    monkeypatch.chdir(tmp_path)
    character_file(make_head(3, mesh="decimated")).save(tmp_path / "head.glb")
    (tmp_path / "lines").mkdir()
    shutil.copy(recording(), "lines/bob.wav")
    shutil.copy(recording("Hello there"), "lines/hello.wav")
    (tmp_path / "lines" / "bob.txt").write_text(LINE)
    return tmp_path


def clips_in(path):
    return {clip.name: clip for clip in read_clips(GltfStore(path).instances)}


def test_a_sound_alone_gives_a_csv_that_is_read_as_a_take(folder):
    assert run("--speech lines/bob.wav --speech-text lines/bob.txt --save-take bob.csv --strict") == 0
    assert (folder / "bob.csv").read_text().startswith("time,")
    take = read_take(folder / "bob.csv")
    assert 2 < take.seconds < 5 and take.weights["jawOpen"].max() > 0.3


def test_one_command_makes_an_unrigged_head_talk(folder):
    assert run("--target-file head.glb --speech lines/bob.wav --speech-emotion sad --output out.glb") == 0
    clip = clips_in(folder / "out.glb")["bob"]
    assert clip.values["jawOpen"].max() > 0.3 and clip.values["browInnerUp"].max() > 0.5
    assert new_findings((folder / "head.glb", folder / "out.glb")) == [{}]


def test_a_folder_of_lines_gives_a_clip_and_a_csv_for_each(folder):
    options = {"speech": "lines", "speech_text": "lines", "save_take": "takes", "platform": "oculus"}
    assert transfer_file("head.glb", "out.glb", **options)["takes"] == ["bob", "hello"]
    clips = clips_in(folder / "out.glb")
    assert clips["bob"].values["viseme_PP"].max() == pytest.approx(1) and clips["hello"].times[-1] < 2
    assert sorted(path.name for path in (folder / "takes").iterdir()) == ["bob.csv", "hello.csv"]


def test_a_changed_line_is_done_again_and_a_wrong_text_is_reported(folder):
    line = "--target-file head.glb --speech lines/bob.wav --speech-text lines/bob.txt --output out.glb --report r.json"
    assert run(line) == 0
    (folder / "lines" / "bob.txt").write_text("Quite another sentence stands in this text.")
    assert run(line) == 0
    (entry,) = json.loads((folder / "r.json").read_text())["targets"]
    assert entry["status"] == "done" and any("is not what is said" in warning for warning in entry["warnings"])
    assert "is not what is said" in save_speech("lines/bob.wav", "bob.csv", speech_text="lines/bob.txt")[0]


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("--save-take a.csv", "needs --speech"),
        ("--speech lines/bob.wav --save-take lines/bob.txt", "must end in .csv"),
        ("--speech lines/bob.wav --save-take mine.csv", "is not a saved take"),
        ("--speech lines/bob.wav --save-take a.csv --speech-strength 9", "from 0.1 to 2"),
        ("--speech lines/bob.wav --save-take a.csv --speech-text head.glb", "not UTF-8 text"),
        ("--speech lines --save-take a.csv", "--save-take must be one too"),
        ("--speech lines --speech-text lines/bob.txt --save-take takes", "--speech-text must be one too"),
        ("--speech head.glb --target-file head.glb --output out.glb", "is not a WAV"),
        ("--take lines/bob.wav --target-file head.glb --output out.glb", "Pass it to --speech"),
        ("--speech-text lines/bob.txt --target-file head.glb --output out.glb", "needs --speech"),
    ],
)
def test_wrong_input_is_named_and_nothing_is_written(folder, capsys, line, why):
    (folder / "mine.csv").write_text("name,price\n")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert run(line) == 2 and why in capsys.readouterr().err
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


def test_one_broken_line_in_a_folder_saves_nothing(folder):
    (folder / "lines" / "zebra.ogg").write_text("broken")
    with pytest.raises(TransferError, match="zebra.ogg"):
        save_speech("lines", "takes")
    assert not (folder / "takes").exists()
