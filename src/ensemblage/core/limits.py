"""The sizes past which input is refused."""

MAX_COLUMNS = 50_000
MAX_CLASSES = 200
MAX_LEVELS = 100_000

# Model files.
MAX_MODEL_BYTES = 8 * 2**30  # unpacked
MAX_MODEL_JSON_BYTES = 256 * 2**20
MAX_METADATA_BYTES = 16 * 2**20
MAX_MODEL_OBJECTS = 5_000_000  # counting one that is shared each time that it is met
MAX_MODEL_DEPTH = 100  # of objects and lists within each other
# A file may unpack to this many times its size, or to the allowance if that is more.
MAX_EXPANSION, EXPANSION_ALLOWANCE = 50, 16 * 2**20
