"""Takes from other tools than Live Link Face, and a capture's angles."""

import re

import numpy as np
import pytest
from take_files import RHUBARB

from expression_transfer.formats.takes import read_take
from expression_transfer.formats.takes.table import csv_text
from expression_transfer.solver import TransferError


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "take.csv").write_text(text)
        return read_take(tmp_path / "take.csv", **options)

    return read


def table(header, row, count=61):
    return "\n".join([header, *(row(n) for n in range(count))])


TABLES = {
    "Audio2Face": table(",timeCode,blendShapes.JawOpen,blendShapes.TongueTipUp", lambda n: f"{n},{n / 30},{n / 60},2"),
    "row numbers last": table("timeCode,JawOpen,", lambda n: f"{n / 30},{n / 60},{n}"),
    "seconds": table("time,jawOpen", lambda n: f"{n / 30},{n / 60}"),
    "a frame column too": table("Frame,jaw_open,Time (s)", lambda n: f"{n},{n / 60},{n / 30}"),
    "milliseconds since 1970": table("timestamp_ms,jawOpen", lambda n: f"{1.7e12 + n / 0.03:.3f},{n / 60}"),
    "a clock": table("Time,JawOpen", lambda n: f"23:59:{57 + n / 30:09.6f},{n / 60}"),
    "decimal commas": table("Time;JawOpen", lambda n: f"{n / 30};{n / 60}".replace(".", ",")),
}


@pytest.mark.parametrize("kind", TABLES)
def test_any_table_with_a_time_and_arkit_names_is_a_take(read, kind):
    take = read(TABLES[kind])
    np.testing.assert_allclose(take.times, np.arange(61) / 30, atol=1e-5)
    np.testing.assert_allclose(take.weights["jawOpen"], np.arange(61) / 60)


def test_frame_numbers_need_a_rate(read):
    text = table("Frame,JawOpen", lambda n: f"{n + 1},0.5")
    assert read(text, rate=30).seconds == pytest.approx(2)
    with pytest.raises(TransferError, match="Give its frame rate"):
        read(text)
    with pytest.raises(TransferError, match="from 1 to 1000"):
        read(text, rate=0)


UNCLEAR = {
    "rows are 33 seconds apart": table("timestamp,jawOpen", lambda n: f"{33 * n},0.5"),
    "share their time": table("time,jawOpen", lambda n: f"{n / 30:.1f},0.5"),
    'line 3 has the timecode "soon", not a number': "time,jawOpen\n0,0\nsoon,1",
    'line 2 has the timecode "n/a", not a number': "time,jawOpen\nn/a,0\n0.1,1\n0.2,1",
    "goes back at line 4": "time,jawOpen\n0,0\n0.2,1\n0.1,0",
}


@pytest.mark.parametrize("message", UNCLEAR)
def test_times_that_could_be_misread_are_refused(read, message):
    with pytest.raises(TransferError, match=re.escape(message)):
        read(UNCLEAR[message])


def test_a_saved_take_reads_back(read):
    take = read(RHUBARB)
    again = read(csv_text(take))
    np.testing.assert_allclose(again.times, take.times, atol=1e-4)
    for name, values in take.in_arkit_keys().items():
        np.testing.assert_allclose(again.weights[name], values, atol=1e-4)


def test_papagayos_switch_file_has_one_more_mouth_and_any_rate(read):
    take = read("MohoSwitch1\n1 rest\n1 MBP\n16 WQ\n31 etc\n46 rest\n", rate=30)
    assert take.at(0.6)["vrc.v_ou"] == 1 and take.at(1.1)["vrc.v_ss"] == 1 and not take.notes


def test_angles_are_read_in_one_sense_and_bad_ones_do_not_spoil_the_weights(read):
    text = "time,jawOpen,HeadYaw,LeftEyeYaw\n0,0,0.1,0.2\n0.5,1,0.3,0.4"
    assert {name: values.tolist() for name, values in read(text).angles.items()} == {
        "headYaw": [-0.1, -0.3],
        "leftEyeYaw": [0.2, 0.4],
    }
    assert read(text, neutral=0).angles["headYaw"] == pytest.approx([0, -0.2])
    spoilt = read(text.replace("0.4", "?"))
    assert not spoilt.angles and "angles were left out" in spoilt.notes[0]
