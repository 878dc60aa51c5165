import importlib
import sys

from tsbm import jit


def test_an_edit_to_a_callee_in_another_file_is_noticed(tmp_path, monkeypatch):
    head = "from tsbm.jit import compiled\n"
    (tmp_path / "caller.py").write_text(f"{head}from callee import inner\n@compiled\ndef outer():\n    return inner()")
    monkeypatch.syspath_prepend(tmp_path)

    def run(answer):
        (tmp_path / "callee.py").write_text(f"{head}@compiled\ndef inner():\n    return {answer}")
        jit._digest.cache_clear()
        importlib.invalidate_caches()
        outer = importlib.import_module("caller").outer
        found = outer(), bool(outer.stats.cache_hits)
        del sys.modules["caller"], sys.modules["callee"]
        return found

    assert [run(1), run(1), run(20)] == [(1, False), (1, True), (20, False)]
