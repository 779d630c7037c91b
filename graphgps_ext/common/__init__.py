"""What every part uses: configs, shared names, and differences between library versions."""
