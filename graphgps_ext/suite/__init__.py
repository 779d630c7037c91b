"""`graphgps-ext lrgb`, which `run_lrgb.sh` runs: many configs and seeds in one go."""
