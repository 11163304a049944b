"""Every wait, through the command line, Python and the page, as one table. It needs Linux.

python benchmarks/speed.py [commands] [models] [page] [long] [prelabel]
"""

import sys
import tempfile
from pathlib import Path

import commands
import long_prelabel
import long_use
import models
import page

PARTS = {
    "commands": commands,
    "models": models,
    "page": page,
    "long": long_use,
    "prelabel": long_prelabel,
}

if __name__ == "__main__":
    print("| Case | Result |\n|---|---|")
    for name in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name].measure(Path(scratch))
