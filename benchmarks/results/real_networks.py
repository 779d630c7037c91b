"""Run all of docs/real-networks.md, and write that page and the README's table.

Run it again to go on after an interruption. Other arguments, such as --missing, go to run.py.
"""

import sys

from measures import score_dc_power_flow, score_other_grids
from page import write_pages
from real_plan import SECTIONS
from run import run_and_collect

if __name__ == "__main__":
    arguments, failures = run_and_collect(list(SECTIONS))
    score_dc_power_flow(arguments.data)
    score_other_grids(arguments.data, arguments.out)
    write_pages()
    sys.exit(failures)
