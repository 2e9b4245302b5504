import pytest

from ordim import InputError
from ordim.core import memory

# For each version of control groups: a process's line, its parent group, and the names of the files there.
VERSIONS = {
    1: ("4:memory:/job/step", "memory/job", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
    2: ("0::/job/step", "job", "memory.max", "memory.current", ""),
}


@pytest.mark.parametrize("version", VERSIONS)
def test_a_containers_limit_counts_and_its_cache_does_not(version, tmp_path, monkeypatch):
    line, group, limit, use, prefix = VERSIONS[version]
    (tmp_path / "own").write_text(f"1:cpu:/\n{line}\n")
    (tmp_path / group / "step").mkdir(parents=True)
    (tmp_path / group / "step" / limit).write_text("max\n")
    (tmp_path / group / limit).write_text("500000000\n")
    (tmp_path / group / use).write_text("400000000\n")
    (tmp_path / group / "memory.stat").write_text(f"anon 200000000\n{prefix}inactive_file 200000000\n")
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "_limited_groups", memory._limited_groups.__wrapped__)
    memory.require_memory(0.29e9, "The job", "")
    with pytest.raises(InputError, match=r"0\.3 GB are free within the container's limit"):
        memory.require_memory(0.31e9, "The job", "")
