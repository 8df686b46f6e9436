import re

import pytest

from tests.pages import ROOT, follow_page


@pytest.mark.slow
def test_the_readme_gets_from_a_file_to_a_report(tmp_path):
    printed = follow_page("README.md", tmp_path, skip=r"^make |oncomart dashboard")
    assert "is live, and promoted" in printed
    assert "synthetic" in (tmp_path / "report.html").read_text().lower()


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
