import psutil
import pytest

from headwater.errors import DiskFullError
from headwater.readers import isolation
from headwater.spec.reading import ReadOptions


def test_a_full_disk_is_not_blamed_on_the_file(tmp_path):
    (path := tmp_path / "flow.csv").write_text("date,flow\n2020-01-01,1\n2020-01-02,2\n")
    isolation.read_apart([path], ReadOptions())
    psutil.Process(isolation._idle[-1].child.pid).rlimit(psutil.RLIMIT_FSIZE, (0, 0))
    with pytest.raises(DiskFullError):
        isolation.read_apart([path], ReadOptions())
    assert isolation.read_apart([path], ReadOptions()).size == 2
