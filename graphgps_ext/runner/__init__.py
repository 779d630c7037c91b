"""Making runs, and predicting from them."""

from graphgps_ext.runner.commands import demo, prepare, train
from graphgps_ext.runner.prediction.predict import predict

__all__ = ["demo", "predict", "prepare", "train"]
