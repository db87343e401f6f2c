"""Outer cross-validation of any model, and what needs its result."""
