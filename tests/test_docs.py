"""The manual leads where it says: its links, and the pages that the code names."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    """The ids that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def relative_links(page):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in link]


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_to_a_file_and_a_heading(page):
    assert [link for link in relative_links(page) if not resolves(link, page)] == []


def test_every_page_that_the_code_names_exists():
    sources = [ROOT / "config.example.yaml", *ROOT.glob("edged/**/*.py"), *ROOT.glob("systemd/*")]
    named = {path for source in sources for path in re.findall(r"docs/[\w/]+\.md", source.read_text())}
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []
