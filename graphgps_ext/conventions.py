"""Names that GraphGPS's configs and result files use."""

SPLITS = ("train", "val", "test")
LOWER_IS_BETTER = ("loss", "mae", "mse", "rmse")
