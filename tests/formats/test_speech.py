"""Lip sync of sounds that espeak-ng makes, judged by the lips of the built-in face."""

import numpy as np
import pytest
import soundfile
from face_checks import dense
from scipy import signal

from expression_transfer.formats.speech import sound_steps, take_steps
from expression_transfer.pipeline.names.platforms import platform_sets
from expression_transfer.pipeline.names.spellings import ARKIT_NAMES
from expression_transfer.pipeline.performances.manner import Manner
from expression_transfer.pipeline.speech.acoustics import PHONES
from expression_transfer.pipeline.speech.script import sounded_out, tokens_of
from expression_transfer.pipeline.speech.sound import SAMPLE_RATE, Sound
from expression_transfer.pipeline.speech.speaking import speech_steps
from expression_transfer.pipeline.typical_mixes import typical_mixes
from expression_transfer.solver import transfer
from expression_transfer.solver.model.errors import TransferError
from expression_transfer.solver.model.stepping import finished
from tools.heads import make_head
from tools.heads.warps import part_lips
from tools.voices import LINE, STORY, recording

CLOSURES = "A map and a baby and a mop and a happy lamb."  # It has eight of P, B and M, and one ends it.
NO_CLOSURES = "She said that the cat sat in the dark."


def samples(text, voice="en-us"):
    return finished(sound_steps(recording(text, voice))).samples


def spoken(sound, text=None, **manner):
    return finished(speech_steps(Sound("line", sound.astype(np.float32)), text, Manner(**manner)))


def in_a_room(sound):
    """Add an echo that dies away in 0.35 s, and noise 15 dB below the voice."""
    random, times = np.random.default_rng(0), np.arange(6000) / SAMPLE_RATE
    echo = random.standard_normal(len(times)) * 10 ** (-3 * times / 0.35)
    heard = sound + signal.fftconvolve(sound, 0.5 * echo / np.linalg.norm(echo))[: len(sound)]
    noise = signal.lfilter([1], [1, -0.9], random.standard_normal(len(sound)))
    return heard + noise / noise.std() * heard.std() * 10 ** (-15 / 20)


@pytest.fixture(scope="module")
def gap(built_in):
    """gap(weights): how far the middle of the lips is apart in each frame, in mouth widths more than at rest."""
    upper, lower = (built_in.marks[lip][len(built_in.marks[lip]) // 2] for lip in ("lip_upper", "lip_lower"))
    width = np.ptp(built_in.vertices[built_in.marks["lip_upper"], 0])
    opens = {name: (key[upper, 2] - key[lower, 2]) / width for name, key in built_in.keys.items()}
    return lambda weights: sum(opens[name] * values for name, values in weights.items())


def closures(gaps):
    """Count the times that open lips shut and open again."""
    states = np.r_[-1, np.sign(gaps - 0.03)[(gaps < 0.02) | (gaps > 0.04)]]
    return int((np.diff(states) > 0).sum()) - 1


def test_the_lips_shut_for_p_b_and_m_and_for_nothing_else(gap):
    assert closures(gap(spoken(samples(CLOSURES), CLOSURES).weights)) == 7
    assert closures(gap(spoken(samples(NO_CLOSURES), NO_CLOSURES).weights)) == 0


@pytest.mark.parametrize("room", [np.asarray, in_a_room])
def test_the_sound_alone_moves_the_lips_much_as_the_text_does(gap, room):
    exact = gap(spoken(samples(STORY), STORY).weights)
    heard = gap(spoken(room(samples(STORY))).weights)
    assert np.corrcoef(exact, heard[: len(exact)])[0, 1] > 0.7


def test_a_line_of_one_word_is_heard_from_the_sound_alone():
    exact, heard = (spoken(samples("Wow"), text).weights for text in ("Wow", None))
    assert sum(np.abs(exact[key] - heard[key]).mean() for key in exact) < 0.2


@pytest.mark.parametrize("rate", [8, 12, 23.976, 60])
@pytest.mark.parametrize("manner", [{}, {"strength": 0.4}, {"strength": 2, "emotion": "angry"}])
def test_every_closure_has_a_frame_at_any_rate(gap, rate, manner):
    take = spoken(samples("A bee, a moo, a paw"), "A bee, a moo, a paw", **manner)
    times = take.times[signal.find_peaks(take.visemes["vrc.v_pp"], 0.99)[0]]
    frames = np.round(times * rate).astype(int)
    assert len(times) == 3 and gap(take.at_rate(rate).weights)[frames].max() < 0.02
    assert take.at_rate(rate).visemes["vrc.v_pp"][frames].min() > 0.95


def test_a_mouth_that_stands_open_shuts_for_p_and_narrows_for_f(built_in):
    head = part_lips(make_head(3, "human", "decimated", keys=True), 0.8, teeth_too=True)
    source = built_in.face()
    keys = dense(transfer(source, head.face(), mixes=typical_mixes(list(source.keys))), head)
    upper, lower = (head.marks[lip][len(head.marks[lip]) // 2] for lip in ("lip_upper", "lip_lower"))
    at_rest = head.vertices[upper, 2] - head.vertices[lower, 2]
    for line, left in {"A bee, a moo, a paw": 0.25, "a fee": 0.6}.items():
        weights = spoken(samples(line), line).weights
        change = sum((keys[name][upper, 2] - keys[name][lower, 2]) * values for name, values in weights.items())
        assert at_rest + change.min() < left * at_rest


def test_vowels_have_their_shapes_in_any_language():
    wide, spread, round_ = (spoken(samples(word, "it")).weights for word in ("tata", "titi", "tutu"))
    assert wide["jawOpen"].max() > 1.5 * max(spread["jawOpen"].max(), round_["jawOpen"].max())
    assert round_["mouthPucker"].max() > 0.3 > max(wide["mouthPucker"].max(), spread["mouthPucker"].max())


def test_the_lower_lip_goes_under_the_teeth_for_f():
    weights = spoken(samples("a fee"), "a fee").weights
    assert (weights["mouthRollLower"] - weights["mouthRollUpper"]).max() > 0.5


def test_the_lips_round_ahead_of_a_w():
    sweet, seat = (spoken(samples(word), word).weights["mouthPucker"] for word in ("sweet", "seat"))
    hiss = np.abs(np.diff(samples("sweet")))[:4800].reshape(-1, 160).mean(axis=1)
    end_of_s = np.flatnonzero(hiss[:15] > hiss[:15].max() / 2)[-1]
    assert sweet[end_of_s - 3] > 0.3 and seat.max() < 0.1


def test_a_louder_vowel_opens_the_jaw_wider_whatever_the_recording_level():
    word = samples("dah")
    takes = [spoken(level * np.r_[word, word / 3]).weights["jawOpen"] for level in (1, 0.001)]
    loud, soft = np.array_split(takes[0], 2)
    assert loud.max() > 1.15 * soft.max() and takes[1] == pytest.approx(takes[0], abs=0.05)


@pytest.mark.parametrize("room", [np.asarray, in_a_room])
def test_the_face_rests_in_pauses_and_at_the_end(room):
    line = samples(LINE)
    take = spoken(room(np.r_[np.zeros(2 * SAMPLE_RATE), line, np.zeros(2 * SAMPLE_RATE), line[:-12000]]))
    for seconds in (0, 1, 3 + len(line) / SAMPLE_RATE, take.seconds):
        assert max(take.at(seconds).values()) < 0.02


def test_strength_scales_the_mouth_and_an_emotion_lies_under_it():
    plain, soft, glad = (spoken(samples(LINE), **one) for one in ({}, {"strength": 0.5}, {"emotion": "happy"}))
    assert soft.weights["jawOpen"] == pytest.approx(plain.weights["jawOpen"] / 2, abs=1e-4)
    assert glad.weights["jawOpen"] == pytest.approx(plain.weights["jawOpen"])
    assert glad.at(1)["cheekSquintLeft"] > 0.3 > glad.at(0)["cheekSquintLeft"]
    with pytest.raises(TransferError, match="must be one of happy"):
        Manner(emotion="bored")
    with pytest.raises(TransferError, match="from 0.1 to 2"):
        Manner(strength=float("nan"))


@pytest.mark.parametrize(
    ("keys", "played", "unplayed"),
    [
        ([*ARKIT_NAMES, *platform_sets()["vrchat"].keys], "vrc.v_pp", "jawOpen"),
        ([*ARKIT_NAMES, *platform_sets()["oculus"].keys], "viseme_O", "jawOpen"),
        ([*ARKIT_NAMES, *platform_sets()["vrm"].keys], "jawOpen", "aa"),
        ([f"Fcl_MTH_{vowel}" for vowel in "AIUEO"], "Fcl_MTH_A", "jawOpen"),
    ],
)
def test_a_rig_plays_its_own_visemes_or_else_arkit_keys(keys, played, unplayed):
    clip, notes = spoken(samples(LINE), LINE).as_clip([keys], "Head", 30)
    assert clip.values[played].max() > 0.3 and unplayed not in clip.values and not notes


def test_a_long_text_is_followed_across_utterances():
    story, exact = samples(STORY), spoken(samples(STORY), STORY).weights["jawOpen"]
    story = np.pad(story, (0, -len(story) % 160))
    take = spoken(np.tile(story, 4), " ".join([STORY] * 4))
    last = take.weights["jawOpen"][3 * len(story) // 160 :][: len(exact)]
    assert not take.warnings and np.corrcoef(last, exact[: len(last)])[0, 1] > 0.97


@pytest.mark.parametrize(("text", "why"), [(NO_CLOSURES, "is not what is said"), ("Привет!", "has no English words")])
def test_a_text_that_is_not_said_is_left_out_with_a_warning(text, why):
    take = spoken(samples(STORY), text)
    assert len(take.warnings) == 1 and why in take.warnings[0]
    assert take.weights["jawOpen"] == pytest.approx(spoken(samples(STORY)).weights["jawOpen"])


def test_only_the_wrong_part_of_a_text_is_left_out():
    (warning,) = spoken(samples(STORY), f"NARRATOR (whispering softly): {STORY}").warnings
    assert '"narrator whispering softly" is not heard' in warning
    (warning,) = spoken(samples(STORY), STORY.rpartition(" He")[0]).warnings
    assert "is not what is said for" in warning


def test_numbers_names_and_punctuation_are_said():
    said = "Doctor Zorblatt paid twenty five dollars in nineteen eighty four, on the third. Didn't Chloe?"
    assert not spoken(samples(said), "“Dr. Zorblatt” paid $25 in 1984 — on the 3rd… Didn’t Chloë?").warnings


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("1,205", "one thousand two hundred five"),
        ("3.14", "three point one four"),
        ("21st", "twenty first"),
        ("1960s", "nineteen sixties"),
        ("007", "oh oh seven"),
        ("7:05", "seven oh five"),
        ("$4.50", "four dollars and fifty cents"),
        ("$2.5 million", "two point five million dollars"),
        ("½", "and a half"),
        ("-5", "minus five"),
        ("XQJ", "x q j"),
        ("1\n00:00:01,000 --> 00:00:02,500\n<i>Hello</i>", "hello"),
    ],
)
def test_a_token_has_its_spoken_reading(written, said):
    (token,) = tokens_of(written, lambda word: False)
    assert tuple(said.split()) in token.readings


def test_any_word_is_sounded_out_in_the_models_phones():
    assert sounded_out("phoombly") == "F UW M B L IY"
    letters = np.random.default_rng(0).choice(list("abcdefghijklmnopqrstuvwxyz'"), (500, 6))
    assert {phone for word in letters for phone in sounded_out("".join(word)).split()} <= set(PHONES)


@pytest.mark.parametrize(
    ("name", "rate", "channels"), [("a.wav", 96000, 6), ("a.ogg", 44100, 2), ("a.flac", 11025, 1), ("a.mp3", 48000, 2)]
)
def test_each_format_rate_and_channel_count_gives_the_same_sound(tmp_path, name, rate, channels):
    sound = signal.resample_poly(signal.resample_poly(samples(STORY), 1, 2), 2, 1) / 2  # It has nothing over 4 kHz.
    soundfile.write(tmp_path / name, np.outer(signal.resample_poly(sound, rate, SAMPLE_RATE), [1] * channels), rate)
    read = finished(sound_steps(tmp_path / name)).samples
    assert abs(len(read) - len(sound)) < 3 and np.corrcoef(read[:100_000], sound[:100_000])[0, 1] > 0.98


def test_an_mp3_is_read_in_blocks_with_no_seam_and_no_complaint(tmp_path, capfd):
    soundfile.write(tmp_path / "a.mp3", np.tile(samples(STORY), 4), SAMPLE_RATE)
    capfd.readouterr()
    whole, _ = soundfile.read(tmp_path / "a.mp3")
    assert np.abs(finished(sound_steps(tmp_path / "a.mp3")).samples - whole).max() < 1e-3
    assert not capfd.readouterr().err


def test_a_constant_offset_in_the_samples_changes_nothing():
    quiet = samples(LINE) / 50
    assert spoken(quiet + 0.5).weights["jawOpen"] == pytest.approx(spoken(quiet).weights["jawOpen"], abs=0.05)


def _noises():
    times, random = np.arange(5 * SAMPLE_RATE) / SAMPLE_RATE, np.random.default_rng(0)
    hiss = random.standard_normal(len(times)) / 10
    return {
        "silence": 0 * times,
        "blip": hiss[:50],
        "hiss": hiss,
        "hum": np.sin(2 * np.pi * 120 * times) / 2,
        "clicks": hiss * (times % 0.5 < 0.005),
        "bursts": hiss * (times % 1 < 0.4),
        "beeps": np.sin(2 * np.pi * 880 * times) * (times % 1 < 0.4) / 2,
    }


@pytest.mark.parametrize("name", _noises())
def test_a_sound_without_speech_is_refused(name):
    with pytest.raises(TransferError, match="No speech was heard"):
        spoken(_noises()[name], LINE)


def test_an_empty_broken_or_overlong_file_is_refused(tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "broken.mp3").write_text("not a sound" * 100)
    soundfile.write(tmp_path / "none.wav", np.zeros(0), 8000)
    soundfile.write(tmp_path / "long.flac", np.zeros(4000 * 7201, np.int16), 4000)
    for name, why in {
        "empty.wav": "is empty",
        "broken.mp3": "is damaged",
        "none.wav": "holds no sound",
        "long.flac": "121 minutes, and the limit is 120",
        "missing.wav": "There is no file",
    }.items():
        with pytest.raises(TransferError, match=why):
            finished(take_steps(tmp_path / name))
