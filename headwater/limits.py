"""Sizes past which input is refused. `docs/limits.md` lists them for users."""

MAX_EDGES = 10_000_000
MAX_PREDICTORS = 20_000
MAX_TARGETS = 5_000
MAX_TUNING_SETTINGS = 20_000
MAX_LOCATIONS = 10_000_000
MAX_PERIODS = 200_000
MAX_VARIABLES = 5_000
MAX_VALUES = 4_000_000_000  # in one dataset
MAX_VALUES_IN_MEMORY = 150_000_000  # that one predictor or table may hold at once
MAX_ROW_VALUES = 50_000_000  # in one period or run of one variable
MAX_TABLE_BYTES = 256 * 2**20
MAX_COLUMNS = 20_000
MAX_UNPACKED_BYTES = 16 * 2**30
MAX_EXPANSION = 1_000  # how many times its own size a file may unpack to, or declare
ALWAYS_UNPACKED_BYTES = 64 * 2**20  # up to this size, any expansion is accepted
MAX_CHUNK_BYTES = 256 * 2**20  # of a NetCDF variable; a chunk can only be unpacked whole
MAX_GRIB_MESSAGES = 1_000_000
MAX_READER_BYTES = 3 * 2**30  # the memory of the process that parses files
READER_SECONDS = 30  # that one step of parsing may take, plus a second for each of these:
READER_BYTES_A_SECOND = 1_000_000
MIN_TRAINING_YEARS = 10
