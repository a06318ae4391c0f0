"""The examples in the docs, to be run as tests."""

import re

from tools.workspace import ROOT


def read_page(page):
    return (ROOT / "docs" / page).read_text("utf-8")


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", read_page(page), re.S | re.M)


def shell_commands(page):
    return [line for block in code_blocks(page, "sh") for line in block.replace("\\\n", " ").splitlines()]
