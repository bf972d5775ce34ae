"""What test modules share lives in a helper module, so that each can be read and run alone."""

import re
from pathlib import Path


def test_no_module_imports_a_test_module():
    imports_one = re.compile(r"^\s*(from|import) .*\btest_\w+", re.MULTILINE)
    modules = Path(__file__).parent.rglob("*.py")
    assert [path.name for path in modules if imports_one.search(path.read_text("utf-8"))] == []
