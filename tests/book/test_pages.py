"""The built book, page by page, in a real browser."""

import re
from collections import Counter

import page_checks
import pytest
from built import HTML, PAGES, source
from chromium import visit


@pytest.mark.parametrize("name", PAGES)
def test_page_is_sound(browser, site, name):
    with visit(browser, site, f"{name}.html") as (page, faults):
        found = page_checks.content_faults(page) + page_checks.links(page, site)
        assert faults + found + page_checks.layout_faults(page) == []


def test_labels_are_unique():
    """Sphinx misses a label that two pages share when it reads them side by side."""
    label = re.compile(r"(?:^\(|\$\$ +\(|^ *:?(?:label|name): +)([\w:-]+)(?:\)=?)?$", re.MULTILINE)
    counts = Counter(found for name in PAGES for found in label.findall(source(name)))
    assert [found for found, count in counts.items() if count > 1] == []


def test_no_table_is_only_a_picture():
    assert [name for name in PAGES if "plot_table(" in source(name)] == []


def test_pandas_has_shortened_no_table():
    pages = {name: (HTML / f"{name}.html").read_text("utf-8") for name in PAGES}
    assert [name for name, html in pages.items() if "...</td>" in html] == []


def test_search_finds_a_page(browser, site):
    with visit(browser, site, "book/index.html") as (page, faults):
        assert any("start/rerun.html" in link for link in page_checks.search(page, "BibTeX"))
        assert faults == []
