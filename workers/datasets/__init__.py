"""The kinds of job that make dataset versions."""

from workers.datasets.ingest import IngestJob
from workers.datasets.refresh import RefreshJob
from workers.kind import JobKind

KINDS: dict[str, type[JobKind]] = {"ingest": IngestJob, "refresh": RefreshJob}
