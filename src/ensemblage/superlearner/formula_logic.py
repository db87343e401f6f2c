"""Comparisons and logic within a formula's calls, which mean what they do in R."""

import ast
import re
from functools import reduce

import pandas as pd

from ensemblage.core.checks import suggestion
from ensemblage.core.columns import conform, label
from ensemblage.core.table import Column

# Python's & and | bind tighter than a comparison. R's bind as Python's words do.
_OPERATOR = re.compile(r"""("[^"]*"|'[^']*')|&&?|\|\|?|!(?!=)|%in%""")
_WORDS = {"&": " and ", "|": " or ", "!": " not ", "%": " in "}


def _is(node: ast.expr, operator: ast.cmpop) -> ast.expr:
    """Whether a value is, or is not, 0."""
    return ast.Compare(node, [operator], [ast.Constant(0)])


def _is_test(node: ast.expr) -> bool:
    is_joined = isinstance(getattr(node, "op", None), ast.BitAnd | ast.BitOr)
    is_among = isinstance(node, ast.Call) and getattr(node.func, "attr", None) == "isin"
    return isinstance(node, ast.Compare) or is_joined or is_among


def _counted(node: ast.expr) -> ast.expr:
    """A test as 0 or 1. NumPy would add two as `or`, and pandas negate one as `not`."""
    return ast.BinOp(ast.Constant(1), ast.Mult(), node) if _is_test(node) else node


class _Vectorised(ast.NodeTransformer):
    """Makes the words work on whole columns, and writes constants as their columns hold them."""

    def __init__(self, columns: dict[str, Column], owner: str) -> None:
        self._columns, self._owner = columns, owner

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        operator = ast.BitAnd() if isinstance(node.op, ast.And) else ast.BitOr()
        parts = [self.visit(part) for part in node.values]
        tests = [part if _is_test(part) else _is(part, ast.NotEq()) for part in parts]
        return reduce(lambda left, right: ast.BinOp(left, operator, right), tests)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        operand = self.visit(node.operand)
        if isinstance(node.op, ast.Not | ast.Invert):
            return _is(operand, ast.Eq())
        return ast.UnaryOp(node.op, _counted(operand))

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        left, right = self.visit(node.left), self.visit(node.right)
        return ast.BinOp(_counted(left) if _is_test(right) else left, node.op, right)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        return ast.List(node.args) if ast.unparse(node.func) == "c" else node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if len(node.ops) > 1:
            return node
        left, (right,) = node.left, node.comparators
        left, right = self._held_as(right, left), self._held_as(left, right)
        if isinstance(node.ops[0], ast.In):
            among = right if isinstance(right, ast.List | ast.Tuple) else ast.List([right])
            return ast.Call(ast.Attribute(left, "isin"), [among], [])
        return ast.Compare(left, node.ops, [right])

    def _held_as(self, other: ast.expr, node: ast.expr) -> ast.expr:
        """`node` as a level or a number, if it is a constant that is compared with a column."""
        if (column := self._columns.get(ast.unparse(other))) is None:
            return node
        if isinstance(node, ast.List | ast.Tuple):
            return ast.List([self._held_as(other, item) for item in node.elts])
        try:
            value = ast.literal_eval(node)
        except ValueError:
            return node
        if column.kind == "date" and isinstance(value, str):
            return ast.Constant(float(conform(column, pd.Series([value]))[0][0]))
        if not column.has_levels and not isinstance(value, str):
            return node
        if label(value) not in column.levels:
            hint = (
                suggestion(value, column.levels) if column.levels else f"It holds {column.kind}s."
            )
            raise ValueError(
                f"{self._owner} compares {column.name!r} with {value!r}, which is not one of its "
                f"values. {hint}"
            )
        return ast.Constant(label(value))


def with_logic_of_r(text: str, columns: dict[str, Column], owner: str) -> str:
    """A formula with its calls rewritten in Python. `columns` are by the names that it uses."""
    from formulaic.parser.algos.tokenize import tokenize

    for token in reversed(list(tokenize(text))):
        if token.kind is token.Kind.PYTHON:
            code = _OPERATOR.sub(lambda found: found[1] or _WORDS[found[0][0]], token.token)
            tree = _Vectorised(columns, owner).visit(ast.parse(code.strip(), mode="eval"))
            start = text.index(token.token, token.source_start)
            text = text[:start] + ast.unparse(tree) + text[start + len(token.token) :]
    return text
