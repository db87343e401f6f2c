"""The tools that read a fitted rule model."""
