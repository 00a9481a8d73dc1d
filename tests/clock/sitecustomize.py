"""A process with this folder on its PYTHONPATH tells the time that `tests.service.clock` sets."""

import os
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

if {"app.cli", "workers"} & set(sys.orig_argv):
    import app.database
    import headwater.sources.feed

    def now():
        ahead = float(Path(os.environ["TEST_CLOCK"]).read_text())
        return datetime.now(UTC) + timedelta(seconds=ahead)

    # Before any other module takes these two by name.
    app.database.now = now
    headwater.sources.feed.today = lambda: now().date()
