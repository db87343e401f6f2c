"""Data files as people save them: their layouts, their values, and tables written back."""
