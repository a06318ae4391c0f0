"""The examples in the docs, to be run as tests."""

import re

from tools.workspace import ROOT


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"), re.S | re.M)


def shell_commands(page):
    return [line for block in code_blocks(page, "sh") for line in block.replace("\\\n", " ").splitlines()]
