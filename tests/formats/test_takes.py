"""Takes as their apps write them, as spreadsheets save them again, and as they must not be misread."""

import json
import re
import wave

import numpy as np
import pytest
from take_files import RHUBARB, jaw_take, live_link

from expression_transfer.formats import takes
from expression_transfer.formats.takes import read_take
from expression_transfer.pipeline.names.spellings import ARKIT_NAMES
from expression_transfer.pipeline.performances.performance import built_in_performance
from expression_transfer.solver import TransferError


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "take.csv").write_bytes(text.encode(encoding))
        return read_take(tmp_path / "take.csv", **options)

    return read


@pytest.fixture
def clean(tmp_path):
    return jaw_take(tmp_path / "clean.csv").read_text()


def assert_same(take, other):
    np.testing.assert_allclose(take.times, other.times, atol=1e-9)
    assert take.weights.keys() == other.weights.keys()
    for name, values in take.weights.items():
        np.testing.assert_allclose(values, other.weights[name], atol=1e-9)


def test_rows_are_timed_by_their_timecodes_across_a_gap_and_midnight(read):
    take = read(live_link([0, 2, 4, 90, 90, 120], start=24 * 3600 * 60 - 45.25, JawOpen=[0, 0.1, 0.2, 1.04, 0, 0.5]))
    np.testing.assert_allclose(take.times * 60, [0, 2, 4, 90, 120], atol=1e-6)
    assert take.weights["jawOpen"].tolist() == [0, 0.1, 0.2, 1, 0.5] and "1 gap" in take.notes[0]
    frames = take.at_rate(24)
    assert len(frames.times) == 49 and frames.weights["jawOpen"][42] == pytest.approx(0.75)


def counted_take(frames, rate):
    return "\n".join(["Timecode,JawOpen", *(f"10:00:{n // rate:02}:{n % rate:02}.000,0.5" for n in frames)])


@pytest.mark.parametrize("rate", [15, 24, 25, 30, 48, 50, 60, 120])
@pytest.mark.parametrize("seconds", [1.3, 6])
def test_a_timecode_keeps_time_at_any_rate(read, rate, seconds):
    frames = np.delete(np.arange(round(rate * seconds)), [3, 4, 9])
    np.testing.assert_allclose(read(counted_take(frames, rate)).times, frames / rate, atol=1e-9)


def test_a_timecode_that_steps_by_two_or_never_wraps_is_read_at_sixty(read):
    frames = np.arange(0, 200, 2)
    np.testing.assert_allclose(read(counted_take(frames, 60)).times, frames / 60, atol=1e-9)
    assert "read at 60 frames" in read(counted_take(range(20), 60)).notes[0]


@pytest.mark.parametrize(
    ("columns", "moved"),
    [
        ("EyeBlinkLeft,EyeBlinkRight,JawRight,JawLeft", "jawLeft"),
        ("eyeBlinkRight,eyeBlinkLeft,jawRight,jawLeft", "jawRight"),
        ("EyeBlinkLeft,EyeBlinkRight,JawLeft,JawRight", "jawLeft"),
    ],
)
def test_only_the_apps_own_header_has_its_sides_swapped(read, columns, moved):
    weights = read(f"Timecode,{columns}\n10:00:00:00,0,0,1,0").at(0)
    assert [name for name, value in weights.items() if value] == [moved]


def test_a_smirk_that_is_already_on_its_own_side_stays_there_under_the_apps_header(read):
    take = read("Timecode,MouthRight,MouthLeft,MouthSmileLeft,MouthSmileRight\n10:00:00:00,0,0.6,0.8,0")
    assert take.at(0)["mouthLeft"] == 0.6


def test_a_sound_is_sent_to_speak(tmp_path):
    with wave.open(str(tmp_path / "line.WAV"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(800))
    with pytest.raises(TransferError, match="is a sound.*Speak"):
        read_take(tmp_path / "line.WAV")


def test_a_smirk_pulls_the_mouth_and_jaw_to_the_side_of_its_smile(read):
    text = live_link([0, 1], MouthSmileLeft=0.8, MouthRight=0.6, JawRight=0.3)

    def raised(**options):
        return {name: value for name, value in read(text, **options).at(0).items() if value}

    assert raised() == {"mouthSmileLeft": 0.8, "mouthLeft": 0.6, "jawLeft": 0.3}
    assert raised(swap_sides=False) == {"mouthSmileLeft": 0.8, "mouthRight": 0.6, "jawRight": 0.3}


def test_a_neutral_frame_rests_and_a_full_weight_stays_full(read):
    text = live_link(range(0, 120, 30), BrowInnerUp=[0.2, 0.2, 0.6, 1])
    np.testing.assert_allclose(read(text, neutral=0.1).weights["browInnerUp"], [0, 0, 0.5, 1])
    with pytest.raises(TransferError, match=r"lasts 1\.5 s"):
        read(text, neutral=4)


def test_smoothing_removes_jitter_without_delay_and_leaves_blinks(read):
    frames = np.arange(121)
    text = live_link(frames, JawOpen=0.2 + frames / 200 + 0.05 * (-1) ** frames, EyeBlinkLeft=frames == 60)
    weights = read(text, smoothing=0.1).weights
    assert np.abs(weights["jawOpen"] - 0.2 - frames / 200)[5:-5].max() < 0.005
    assert weights["eyeBlinkLeft"].max() == pytest.approx(1)


SAVED_AGAIN = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "semicolons and decimal commas": lambda text: "sep=;\n" + text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: re.sub(r"[^,\n]+", lambda cell: f'"{cell[0].replace(".", ",")}"', text),
    "tabs": lambda text: text.replace(",", "\t"),
    "title and empty rows": lambda text: "Take 3,,\n\n" + text.replace("\n", ",,\n") + "," * 60 + "\n",
    "numbered rows": lambda text: "\n".join(f"{n or ''},{line}" for n, line in enumerate(text.splitlines())),
    "columns reversed": lambda text: "\n".join(",".join(line.split(",")[::-1]) for line in text.splitlines()),
    "other case": lambda text: text.lower(),
    "a frame without a face": lambda text: text + "13:00:02:40.000,0\n",
}


@pytest.mark.parametrize("how", SAVED_AGAIN)
def test_a_take_that_was_saved_again_is_the_same(read, clean, how):
    assert_same(read(SAVED_AGAIN[how](clean)), read(clean))


SPOILT = {
    'line 2 has the timecode "00:00.5"': lambda text: text.replace("13:00:00:31.500", "00:00.5"),
    "goes back at line 3": lambda text: "\n".join(text.splitlines()[:1] + text.splitlines()[:0:-6]),
    'has "#VALUE!" for': lambda text: text.replace("0.5000000000", "#VALUE!"),
    'has "50" for jawOpen': lambda text: text.replace("0.5000000000", "50"),
    'has "nan" for': lambda text: text.replace("0.5000000000", "nan"),
    "more values than the header": lambda text: re.sub(r"(,\d)\.", r"\1,", text),
    "two columns for jawOpen": lambda text: text.replace("HeadYaw", "jaw_open"),
    "none of its columns": lambda text: "Timecode,Width\n10:00:00:00,1\n",
    "no rows": lambda text: text.splitlines()[0],
    "more than 4 hours": lambda text: text.replace("13:00:02", "19:00:02"),
    "neither a CSV": lambda text: "",
    'line 3 is "0.6 ?"': lambda text: RHUBARB.replace("0.60\tA", "0.6 ?"),
    '"Q" at 0.6 s': lambda text: RHUBARB.replace("A", "Q"),
    "0.1 s is before": lambda text: RHUBARB.replace("0.60", "0.10"),
    "lacks the field 'mouthCues'": lambda text: "{}",
    "not as Rhubarb": lambda text: "<rhubarbResult>",
}


@pytest.mark.parametrize("message", SPOILT)
def test_a_spoilt_take_is_refused_with_the_cause(read, clean, message):
    with pytest.raises(TransferError, match=re.escape(message)):
        read(SPOILT[message](clean))


def test_a_file_that_is_missing_too_large_or_not_utf8_is_refused(read, clean, tmp_path, monkeypatch):
    with pytest.raises(TransferError, match="No such file"):
        read_take(tmp_path / "none.csv")
    with pytest.raises(TransferError, match="CSV UTF-8"):
        read(clean, "utf-16")
    monkeypatch.setattr(takes, "MAX_BYTES", 1000)
    with pytest.raises(TransferError, match="Split the take"):
        read(clean)


def test_rhubarb_reaches_each_shape_45_ms_after_its_cue_and_eases_into_it(read):
    take = read(RHUBARB)
    for seconds, viseme in ((0.345, "aa"), (0.545, "aa"), (0.645, "pp"), (0.695, "ou")):
        assert {name: value for name, value in take.at(seconds).items() if value > 1e-9} == pytest.approx(
            {f"vrc.v_{viseme}": 1}
        )
    assert not any(take.at(0.245).values()) and max(take.at(1.045).values()) < 1e-9 and take.seconds == 1.045
    assert 0.2 < take.at(0.305)["vrc.v_aa"] < 0.8


def test_rhubarbs_formats_agree(read):
    cues = [line.split() for line in RHUBARB.splitlines()]
    spans = [
        {"start": float(a), "end": float(b), "value": shape} for (a, shape), (b, _) in zip(cues, cues[1:], strict=False)
    ]
    xml = "".join('<mouthCue start="{start}" end="{end}">{value}</mouthCue>'.format(**span) for span in spans)
    assert_same(read(json.dumps({"metadata": {}, "mouthCues": spans})), read(RHUBARB))
    assert_same(
        read(f'<?xml version="1.0"?><rhubarbResult><mouthCues>{xml}</mouthCues></rhubarbResult>'), read(RHUBARB)
    )
    dat = read("MohoSwitch1\n1 rest\n13 AI\n19 E\n25 rest\n")
    assert_same(dat, read("0\tX\n0.5\tD\n0.75\tC\n1\tX"))
    assert "24 frames" in dat.notes[0]


def test_rhubarb_plays_a_rigs_own_visemes_or_else_its_arkit_keys(read):
    take = read(RHUBARB)
    own = ["viseme_aa", "viseme_PP", "vrc.v_ou"]
    assert set(take.as_clip([[*own, "jawOpen"], ["viseme_aa", "jawOpen"]], "Head", 30)[0].values) == set(own)
    clip, notes = take.as_clip([["viseme_aa", "Jaw_Open"]], "Head", 30)
    assert list(clip.values) == ["Jaw_Open"] and clip.values["Jaw_Open"].max() > 0.4 and "The face lacks" in notes[0]
    with pytest.raises(TransferError, match='"Head" has none of the ARKit keys'):
        take.as_clip([["Smile"]], "Head", 30)


def test_the_built_in_performance_starts_and_ends_at_rest_and_moves_nearly_every_key():
    take, starts = built_in_performance()
    assert list(starts) == ["Blinks", "Gaze", "Speech", "Emotions", "Extremes"] and 15 < take.seconds < 30
    assert not any(take.at(0).values()) and not any(take.at(take.seconds).values())
    assert set(ARKIT_NAMES) - {name for name, values in take.weights.items() if values.max() > 0.2} <= {"jawForward"}
    assert take.at_rate(24).weights["eyeBlinkRight"][:24].max() == 1
