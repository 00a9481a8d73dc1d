"""A clock that a test sets, for every process that the test starts. It runs on between settings."""

import os
from datetime import UTC, datetime
from pathlib import Path

TESTS = Path(__file__).parent.parent


class Clock:
    def __init__(self, folder, monkeypatch, start):
        self._file = folder / "clock"
        self.set(start)
        monkeypatch.setenv("TEST_CLOCK", str(self._file))
        monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, [TESTS / "clock", TESTS.parent])))

    def set(self, text):
        self.last_set = datetime.fromisoformat(text).replace(tzinfo=UTC)
        following = self._file.with_suffix(".next")
        following.write_text(str((self.last_set - datetime.now(UTC)).total_seconds()))
        following.replace(self._file)
