"""All that a run writes or shows as it goes."""
