"""What is on disk. Only `checkpoints` needs torch."""
