"""The operating system and the cluster: cores, files, locks, signals and SLURM."""
