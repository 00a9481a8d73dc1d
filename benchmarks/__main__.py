"""Run every benchmark, or those named: ``python -m benchmarks solver service``."""

import os
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

# Before NumPy loads: every comparison is on one core unless it says otherwise.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", RAYON_NUM_THREADS="1")

every = [m.name for m in pkgutil.iter_modules([str(Path(__file__).parent)]) if m.name[0] != "_"]
if __name__ == "__main__":  # and not a process that one of them spawned
    for name in sys.argv[1:] or every:
        print(f"\n== {name} ==", flush=True)
        import_module(f"benchmarks.{name}").main()
