"""A package, or a stray `tests` that another distribution installs would hide these helpers."""
