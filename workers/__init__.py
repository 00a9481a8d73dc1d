"""The worker process, and one module for each kind of job."""
