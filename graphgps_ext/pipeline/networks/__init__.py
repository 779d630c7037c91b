"""The built-in models. Under a host's names, they compute what toenshoff/LRGB does."""
