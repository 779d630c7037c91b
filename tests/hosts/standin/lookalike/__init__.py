"""Named unlike any real host, so that the plugin can find its parts only by their shape."""

from lookalike import branches, data, networks, options  # noqa: F401
