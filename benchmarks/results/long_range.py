"""Run all of docs/long-range.md, and write that page and its plot.

Run it again to go on after an interruption. Other arguments, such as --missing, go to run.py.
"""

import sys

from long_range_plan import SECTIONS
from long_range_plot import draw
from measures import measure_costs, score_larger_trees
from page import write_pages
from records import HERE
from run import run_and_collect

if __name__ == "__main__":
    arguments, failures = run_and_collect(list(SECTIONS))
    score_larger_trees(arguments.data, arguments.out)
    measure_costs(arguments.data)
    draw(HERE.parents[1] / "docs/plots/long-range.png")
    write_pages()
    sys.exit(failures)
