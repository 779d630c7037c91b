"""Run all of docs/long-range.md, and write that page, its plot and the README's table.

Run it again to go on after an interruption. Other arguments, such as --missing, go to run.py.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from long_range_measures import measure_costs, score_larger_trees
from long_range_plan import SECTIONS
from long_range_plot import draw
from page import write_pages
from records import HERE, collect

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("datasets"), help="as dataset.dir")
    parser.add_argument("--out", type=Path, default=Path("results"), help="as out_dir")
    arguments, _ = parser.parse_known_args()
    runs = subprocess.run([sys.executable, HERE / "run.py", "--only", *SECTIONS, *sys.argv[1:]])
    collect(arguments.out)
    score_larger_trees(arguments.data, arguments.out)
    measure_costs(arguments.data)
    draw(HERE.parents[1] / "docs/plots/long-range.png")
    write_pages()
    sys.exit(runs.returncode)
