"""The manual's links resolve, and its reference lists everything that a user can ask for."""

import re
from dataclasses import fields

import pytest
from doc_examples import read_page

from expression_transfer.cli.arguments import flag_of, make_parser
from expression_transfer.pipeline.names.meanings import usual_mixes
from expression_transfer.pipeline.names.platforms import platform_sets
from expression_transfer.pipeline.names.spellings import ARKIT_NAMES
from expression_transfer.pipeline.options import SIMPLE_OPTIONS
from expression_transfer.pipeline.settings import TransferSettings
from tools.workspace import ROOT

MANUAL = sorted((ROOT / "docs").rglob("*.md"))
SETTINGS = (*fields(TransferSettings), *SIMPLE_OPTIONS)


def prose(path):
    return re.sub(r"^```.*?^```", "", path.read_text("utf-8"), flags=re.S | re.M)


def anchors(path):
    """The anchors that GitHub makes of a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(path), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(path):
    """The file and the anchor of each relative link on a page."""
    found = [link.partition("#") for link in re.findall(r"\]\(([^)]+)\)", prose(path)) if "://" not in link]
    return [((path.parent / file).resolve() if file else path, anchor) for file, _, anchor in found]


@pytest.mark.parametrize("page", [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL], ids=lambda page: page.name)
def test_every_link_and_anchor_resolves(page):
    assert [(to, anchor) for to, anchor in links(page) if not to.exists() or anchor and anchor not in anchors(to)] == []


def test_the_readme_links_to_every_page():
    assert {page.resolve() for page in MANUAL} <= {to for to, _ in links(ROOT / "README.md")}


def test_every_setting_and_flag_is_listed():
    settings = read_page("reference/settings.md")
    assert [one.name for one in SETTINGS if f"| {one.metadata['label']} | `{one.name}` |" not in settings] == []
    listed = set(re.findall(r"--[\w-]+", settings + read_page("reference/command.md")))
    listed |= {flag_of(one.name) for one in fields(TransferSettings)}  # The page gives one rule for all of these.
    assert set(re.findall(r"--[\w-]*\w(?![\w-])", make_parser().format_help())) <= listed


def test_every_platform_key_and_meaning_is_listed():
    page = read_page("reference/platforms.md")
    page += "".join(f"`{stem}Left` `{stem}Right`" for stem in re.findall(r"`(\w+)\*`", page))
    assert [name for keys in platform_sets().values() for name in keys.keys if f"`{name}`" not in page] == []
    page = read_page("reference/scenes.md")
    assert [name for name in usual_mixes() if name not in ARKIT_NAMES and f"`{name}`" not in page] == []
