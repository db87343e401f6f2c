"""The model-file format, beneath `save`, `load` and `describe`."""
