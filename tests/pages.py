"""A written report, read back as a reader sees it, and a small study to write one about."""

import base64
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd


class Page(HTMLParser):
    """`sections` has text by anchor, `tables` frames of text by id, and `images` SVG by title."""

    def __init__(self, source):
        super().__init__()
        self.source, self.tags, self.sections, self.tables, self.images = source, [], {}, {}, {}
        self._section = self._cell = self._table = None
        self.feed(source)
        self.sections = {name: " ".join(text.split()) for name, text in self.sections.items()}
        self.tables = {
            name: pd.DataFrame(rows[1:], columns=rows[0]).set_index(rows[0][0])
            for name, rows in self.tables.items()
        }

    @property
    def everything(self):
        """The source, with its images decoded."""
        return re.sub(r"base64,[^\"]*", "", self.source + "".join(self.images.values()))

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.append(tag)
        if tag == "section":
            self._section = attributes["id"]
            self.sections[self._section] = ""
        elif tag == "table":
            self._table = self.tables[attributes.get("id", len(self.tables))] = []
        elif tag == "tr":
            self._table.append([])
        elif tag in ("th", "td"):
            self._cell = ""
        elif tag == "img":
            svg = base64.b64decode(attributes["src"].partition(",")[2]).decode()
            self.images[attributes["alt"].removeprefix("Plot: ")] = svg

    def handle_endtag(self, tag):
        if tag in ("th", "td"):
            self._table[-1].append(self._cell)
            self._cell = None
        elif tag == "section":
            self._section = None

    def handle_data(self, text):
        if self._cell is not None:
            self._cell += text
        if self._section:
            self.sections[self._section] += text


def number(text):
    """What a cell says: `1,200`, `12.5%`, or a dash for NaN."""
    scale = 100 if text.endswith("%") else 1
    return float(text.replace(",", "").replace("–", "nan").rstrip("%")) / scale


def ward_study(n=300):
    """The outcome is 6 higher on the ward "icu", rises with age, and ignores `noise`."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "age": random.integers(20, 90, n),
            "ward": random.choice(["icu", "day", "surgery"], n),
            "noise": random.normal(size=n).round(2),
        }
    )
    y = 6.0 * (X["ward"] == "icu") + 0.05 * X["age"] + random.normal(size=n)
    return X, y.rename("stay")
