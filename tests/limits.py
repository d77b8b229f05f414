"""Goes past each limit that the docs state, and expects a refusal that names it: `limits.py PROGRAM [FILTER]`."""

import runpy
from pathlib import Path

runpy.run_path(str(Path(__file__).with_suffix("")), run_name="__main__")
