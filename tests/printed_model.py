"""A naive twin that predicts from a rule model's printed form alone, as a careful reader would."""

import re

import numpy as np
import pandas as pd

ENCLOSED = r'`(?:[^`]|``)*`|"(?:[^"]|"")*"'
DATE = r"\d{4}-\d\d-\d\d(?: [\d:.]+)?"


class Reader:
    """Reads the notes under the table, and then any term."""

    def __init__(self, printed):
        self.hidden = []
        self.text = self.hide(printed)
        notes = self.text.split("\n\n")[-1].replace("\n  ", " ")
        fills = re.search(r"^A missing value counts as: (.*)\.$", notes, re.M)
        pairs = [item.split(" = ") for item in fills[1].split("; ")] if fills else []
        self.fills = {self.plain(name): value for name, value in pairs}
        self.levels = {
            self.plain(name): [self.plain(level) for level in re.split(", | < ", listing)]
            for name, listing in re.findall(r"^Levels of (.*?): (.*)\.$", notes, re.M)
        }

    def hide(self, text):
        """Put a number in place of whatever is quoted."""

        def stand_in(found):
            mark, inner = found[0][0], found[0][1:-1]
            escaped = inner.replace(2 * mark, mark).encode("latin-1", "backslashreplace")
            self.hidden.append(escaped.decode("unicode_escape"))
            return f"@{len(self.hidden) - 1}"

        return re.sub(ENCLOSED, stand_in, text)

    def plain(self, text):
        return self.hidden[int(text[1:])] if text.startswith("@") else text

    def number(self, name, text):
        if name in self.levels:
            return self.levels[name].index(self.plain(text))
        if re.fullmatch(DATE, text):
            return (pd.Timestamp(text) - pd.Timestamp(0)) / pd.Timedelta(days=1)
        return float({"true": 1, "false": 0}.get(text, text))

    def value(self, name, row):
        """A number, or None if it is missing."""
        value = row[name]
        if pd.isna(value) or (name in self.levels and value not in self.levels[name]):
            return self.number(name, self.fills[name]) if name in self.fills else None
        if name in self.levels:
            return self.levels[name].index(value)
        return self.number(name, str(value)) if isinstance(value, pd.Timestamp) else float(value)

    def holds(self, condition, row):
        condition = condition.strip("()")
        core = condition.removesuffix(" or missing")
        if both := re.fullmatch(r"(.+) (<=?) (.+) <= (.+)", core):
            name, tests = both[3], [(both[2].replace("<", ">"), both[1]), ("<=", both[4])]
        else:
            name, *test = re.fullmatch(r"(.+?) (<=|>=|>|is not|is|not in|in) (.+)", core).groups()
            tests = [test]
        name = self.plain(name)
        value = self.value(name, row)
        if tests[0][1] == "missing":
            return (value is None) == (tests[0][0] == "is")
        if value is None:
            return core != condition
        for sign, text in tests:
            given = [self.number(name, item) for item in text.strip("{}").split(", ")]
            met = {"<=": value <= given[0], ">=": value >= given[0], ">": value > given[0]}
            if not met.get(sign, (value in given) != ("not" in sign)):
                return False
        return True

    def line(self, formula, limits, row):
        limits, fill = re.fullmatch(r"(.+?)(?:, missing (?:.+ )?as (.+))?", limits).groups()

        def column(name):
            x = self.value(self.plain(name), row)
            return self.number(None, fill) if x is None else x

        def operand(text):
            is_column = self.plain(text) in row and not text[0].isdigit()
            return column(text) if is_column else self.number(None, text)

        if limits.startswith("clipped: "):
            low, high = map(float, limits.removeprefix("clipped: ").split(" to "))
            return min(max(column(formula), low), high)
        if span := re.fullmatch(r"max\(0, days from (.+) to (.+)\)", formula):
            value = operand(span[2]) - operand(span[1])
        else:
            left, sign, right = re.fullmatch(r"max\(0, (.+) ([+-]) (.+)\)", formula).groups()
            value = operand(left) + float(sign + "1") * operand(right)
        return min(max(0, value), float(limits.removeprefix("at most ")))

    def term(self, text, row):
        if line := re.fullmatch(r"(.+) \[(.+)\]", text):
            return self.line(*line.groups(), row)
        return all(self.holds(condition, row) for condition in text.split(" and "))

    def total(self, terms, X):
        """The sum of (coefficient, text) pairs in each row."""
        return [
            sum(c * (1 if text == "(intercept)" else self.term(text, row)) for c, text in terms)
            for row in X.to_dict("records")
        ]


def scores_from_print(model, X):
    """(scores, rows), from nothing but `str(model)`."""
    reader = Reader(str(model))
    tables = [part for part in reader.text.split("\n\n") if part.lstrip().startswith("coefficient")]
    scores = []
    for heading, *lines in map(str.splitlines, tables):
        start = heading.index("term")
        scores.append(reader.total([(float(x.split()[0]), x[start:]) for x in lines], X))
    return np.array(scores)


def scores_from_rules(model, X):
    """(scores, rows), from `rules()`, `intercept_` and the printed notes."""
    reader, rules = Reader(str(model)), model.rules()
    parts = [rules[rules["class"] == c] for c in model.classes_] if "class" in rules else [rules]
    terms = [list(zip(p.coefficient, map(reader.hide, p.term), strict=True)) for p in parts]
    return np.array([reader.total(own, X) for own in terms]) + np.reshape(model.intercept_, (-1, 1))
