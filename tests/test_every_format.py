"""Each built-in format has its row in every_format.py, and its page."""

import json

import pytest

from every_format import EXTENSIONS, READERS, Use
from harness import ROOT, run


@pytest.fixture(scope="module")
def formats():
    return json.loads(run("formats", "--json").stdout)["formats"]


def test_every_format_has_a_row(formats):
    assert {each["name"] for each in formats if each["reads"]} == set(READERS)
    assert {each["name"]: each["extensions"][0] for each in formats if each["writes"]} == EXTENSIONS


def test_every_reader_has_a_sample_for_each_use():
    for name, reader in READERS.items():
        assert [use for use in Use if not any(use in sample.uses for sample in reader.samples)] == [], name


def test_every_format_has_a_page_that_the_readme_links(formats):
    pages = {f"docs/formats/{each['name']}.md" for each in formats}
    assert {page for page in pages if not (ROOT / page).exists()} == set()
    assert {page for page in pages if f"]({page})" not in (ROOT / "README.md").read_text()} == set()
