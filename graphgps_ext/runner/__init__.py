"""Training without a GraphGPS checkout."""

from graphgps_ext.runner.demo import demo
from graphgps_ext.runner.experiment import prepare, train
from graphgps_ext.runner.prediction.predict import predict

__all__ = ["demo", "predict", "prepare", "train"]
