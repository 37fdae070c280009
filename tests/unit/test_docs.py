import re

import pytest

from tests.support.installation import PROJECT_ROOT

PAGES = [PROJECT_ROOT / "README.md", *sorted((PROJECT_ROOT / "docs").glob("*.md"))]


def get_anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in get_anchors(target)


def test_safety_page_cites_existing_tests():
    sources = "".join(path.read_text("utf-8") for path in PROJECT_ROOT.glob("tests/**/test_*.py"))
    test_names = " ".join(re.findall(r"(?m)^def (test_\w+)", sources))
    page = (PROJECT_ROOT / "docs/safety.md").read_text("utf-8")
    last_cells = " ".join(re.findall(r"(?m)\|([^|]*)\|$", page))
    cited_names = re.findall(r"`(\w+)`", last_cells)
    assert cited_names
    assert [name for name in cited_names if name not in test_names] == []


def test_contributing_page_cites_existing_modules():
    page = (PROJECT_ROOT / "docs/contributing.md").read_text("utf-8")
    roots = (PROJECT_ROOT, PROJECT_ROOT / "src/junkward")
    paths = re.findall(r"`([\w/]+\.py)`", page)
    assert paths
    assert [path for path in paths if not any((root / path).exists() for root in roots)] == []
