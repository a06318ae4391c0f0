import sys

import pytest

from tools.benchmark import report
from tools.benchmark.cost import cost_of
from tools.workspace import SetupError


@pytest.mark.parametrize("table", report.TABLES)
def test_a_table_replaces_only_its_own_part_of_the_page(table):
    page = report.PAGE.read_text(encoding="utf-8")
    once = report.with_table(page, table, r"| old \1 |")
    twice = report.with_table(once, table, "| new |")
    assert "| old" in once and "| old" not in twice
    assert twice.split(f"<!-- {table} -->")[0] == page.split(f"<!-- {table} -->")[0]
    assert twice.split(f"<!-- /{table} -->")[1] == page.split(f"<!-- /{table} -->")[1]


def test_an_unknown_case_is_refused_with_the_known_ones():
    with pytest.raises(SetupError, match="million"):
        report.chosen_cases(["transfer:huge"])


@pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")
def test_memory_is_the_peak_of_this_work_alone():
    large, small = (cost_of(lambda size: b"x" * size, size).peak_bytes for size in (200_000_000, 1000))
    assert large == pytest.approx(200e6, rel=0.1)
    assert small < 20e6


def test_the_smallest_transfer_case_gives_a_table(capsys):
    report.run(["transfer:small"], write=False)
    header, _, row = (line for line in capsys.readouterr().out.splitlines() if line.startswith("|"))
    assert "Surface Deform" in header and row.startswith("| small |") and row.count("×") == 2
