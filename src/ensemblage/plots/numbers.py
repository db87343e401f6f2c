"""Numbers as the labels of plots."""


def rounded(value: float, digits: int = 4) -> str:
    """So many significant digits, with thousands written out."""
    text = f"{value:#.{digits}g}" if value else "0"
    return f"{float(text):.0f}" if "e+0" in text else text.removesuffix(".")


def percent(share: float) -> str:
    """A whole percentage that is 0% or 100% only if the share is."""
    if 0 < share < 0.01 or 0.99 < share < 1 - 1e-9:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


def of_all(shown: int, total: int) -> str:
    """For an axis label: that rows are left off."""
    return f" (the first {shown} of {total})" if shown < total else ""
