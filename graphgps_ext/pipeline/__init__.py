"""What only our own commands register and load, and the one place where `cfg` is filled."""
