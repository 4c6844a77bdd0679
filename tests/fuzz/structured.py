"""Starts atheris on one of the nested formats, with seeds in a corpus that is thrown away."""

import sys
import tempfile
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def samples(example):
    return [file.read_bytes() for file in sorted((EXAMPLES / example / "sample").iterdir())]


def fuzz(check, package, seeds):
    import atheris

    for seed in seeds:  # Readers are imported when they are first needed.
        check(seed)
    for name, module in list(sys.modules.items()):
        if name.startswith(package):
            for member in list(vars(module).values()):
                if getattr(member, "__module__", None) == name:
                    _instrument(atheris, member)
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([*sys.argv, corpus], check)
        atheris.Fuzz()


def _instrument(atheris, member):
    for function in list(vars(member).values()) if isinstance(member, type) else [member]:
        if "loadbay" in getattr(getattr(function, "__code__", None), "co_filename", ""):
            atheris.instrument_func(function)
