import re
from pathlib import Path

import shardtag

LAYERS = ["emr", "jobs", "tasks", "learning", "decoding", "features", "corpus"]


def test_imports_run_down_the_layers():
    for depth, layer in enumerate(LAYERS):
        folder = Path(shardtag.__file__).parent / layer
        sources = [path for path in folder.iterdir() if path.suffix in (".py", ".pyx", ".pxd")]
        assert sources
        for path in sources:
            imported = re.findall(r"^\s*(?:from|import) shardtag\b\.?(\w*)", path.read_text("utf-8"), re.MULTILINE)
            assert set(imported) <= {*LAYERS[depth:], "version"}, path
