import pytest

from benchmarks.tables import PAGES, filled


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_page_shows_what_the_csvs_hold(path):
    page = path.read_text(encoding="utf-8")
    assert "<!-- table: " in page
    assert filled(page) == page, "Run python -m benchmarks.tables"
