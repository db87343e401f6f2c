"""Reports written to a temporary folder, and read back."""

import pytest

import ensemblage as en
from ensemblage.report import page
from ensemblage.report.images import Image
from tests.pages import Page


@pytest.fixture
def drawn(tmp_path):
    def drawn(result, *rows, **options):
        en.write_report(result, tmp_path / "report.html", *rows, **options)
        return Page((tmp_path / "report.html").read_text(encoding="utf-8"))

    return drawn


@pytest.fixture
def report(drawn, monkeypatch):
    """With empty images, as drawing is most of a report's time."""
    monkeypatch.setattr(page, "images", lambda gallery: [Image("data:,", 1)] * len(gallery.plots))
    return drawn
