"""The sizes past which input is refused."""

MAX_COLUMNS = 50_000
MAX_CLASSES = 200
MAX_LEVELS = 100_000
