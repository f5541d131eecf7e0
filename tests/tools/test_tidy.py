"""Which compile command clang-tidy gets for each file."""

import json
from itertools import permutations

from checks.tidy import choose_entries, main, swap_headers


def entry(folder, flags):
    return {"directory": str(folder), "file": "gemm.cpp", "command": f"g++ {flags} -c gemm.cpp"}


def test_real_avx512_is_chosen_whatever_the_order(tmp_path):
    best = entry(tmp_path, "-mavx512f")
    others = [entry(tmp_path, "-mavx2"), entry(tmp_path, "-DNPU_ISA=avx512_emulated")]
    for database in permutations([best, *others]):
        assert choose_entries(database) == {tmp_path / "gemm.cpp": best}


def test_a_source_that_no_target_compiles_fails_the_check(tmp_path, capsys):
    database = tmp_path / "compile_commands.json"
    database.write_text(json.dumps([entry(tmp_path, "")]))
    assert main([str(database), str(tmp_path / "orphan.cpp")]) == 1
    assert "orphan.cpp: no target compiles it" in capsys.readouterr().out


def test_only_tests_are_read_with_a_precompiled_header(tmp_path):
    def command(target):
        flags = f"-O2 -Winvalid-pch -include /b/CMakeFiles/{target}.dir/cmake_pch.hxx"
        return swap_headers(entry(tmp_path, flags), tmp_path / "t.pch")["command"]

    assert command("npu-library-headers") == "g++ -O2 -c gemm.cpp"
    assert command("npu-test-headers") == f"g++ -O2 -include-pch {tmp_path}/t.pch -c gemm.cpp"
