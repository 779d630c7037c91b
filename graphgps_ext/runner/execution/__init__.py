"""Carrying out plans: `run_many`, and the executors that it takes."""
