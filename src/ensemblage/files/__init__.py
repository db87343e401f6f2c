"""Reading data files, and writing and reading model files."""
