"""A trained network as a module for the user's own code."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Batch, Data

from graphgps_ext.datasets.user_files.given import checked_graphs
from graphgps_ext.pipeline import lent
from graphgps_ext.pipeline.extra_columns import as_columns
from graphgps_ext.pipeline.restoring import TrainedModel, encode


class RunModel(Module):
    """A run's network together with its encoding of graphs, in evaluation mode and on the CPU.

    Attributes:
        network: The network alone. It takes the result of `encode`.
    """

    def __init__(self, trained: TrainedModel) -> None:
        super().__init__()
        self.network, self.schema = trained.model, trained.schema
        self.config = trained.config | {"train.sampler": "full_batch", "val.sampler": "full_batch"}
        self.eval()

    def encode(self, graphs: Data) -> Batch:
        """Scale the features and add the encodings and samples, as the run did with its data."""
        graphs = graphs.to_data_list() if isinstance(graphs, Batch) else [graphs]
        named = as_columns(self.config, checked_graphs(graphs), self.schema)
        inputs = encode(self.config, self.schema, named, is_cached=False).graphs
        batch = Batch.from_data_list([inputs[index] for index in range(len(inputs))])
        return batch.to(next(self.parameters()).device)

    def forward(self, graphs: Data) -> Tensor:
        """Compute the outputs for a `Data` or a `Batch` like those that the run was trained on.

        Returns:
            A row for each node, graph or pair: logits, or predictions in the labels' units. They
            have gradients for the parameters, but not for the features.
        """
        batch = self.encode(graphs)
        # In training, dropout should differ from call to call.
        with lent(
            self.config, int(torch.randint(2**31, ())) if self.training else self.config.seed
        ):
            return self.network(batch)[0]
