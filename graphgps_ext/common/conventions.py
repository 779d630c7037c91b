"""Names that GraphGPS's configs and result files use, and the versions that our commands need."""

SPLITS = ("train", "val", "test")
DRAWN_SPLITS = ("random", "stratified", "scaffold")  # by dataset.split, from the seed
LOWER_IS_BETTER = ("loss", "mae", "mse", "rmse", "mcrmse")

# The oldest libraries that our own pipeline runs on.
FOR_MODELS = {
    "torch": "1.13",
    "torch-geometric": "2.2",
    "pytorch-lightning": "2.2",
    "torchmetrics": "1.0",
}
FOR_TRAINING = FOR_MODELS | {"torch": "2.0"}  # Torch 1 cannot safely read a checkpoint to resume.
