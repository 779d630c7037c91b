"""A small program with the shape of GraphGPS, and with the same outdated calls."""

import json
from pathlib import Path

import lookalike  # noqa: F401
import torch
from sklearn.metrics import mean_squared_error
from torch_geometric import seed_everything
from torch_geometric.graphgym.checkpoint import save_ckpt
from torch_geometric.graphgym.cmd_args import parse_args
from torch_geometric.graphgym.config import cfg, load_cfg, set_cfg
from torch_geometric.graphgym.loader import create_loader
from torch_geometric.graphgym.model_builder import create_model
from torch_geometric.graphgym.utils.device import auto_select_device

if __name__ == "__main__":
    arguments = parse_args()
    set_cfg(cfg)
    load_cfg(cfg, arguments)
    folder = Path(cfg.out_dir, Path(arguments.cfg_file).stem, str(cfg.seed))
    cfg.run_dir = str(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder.parent / "config.yaml").write_text(cfg.dump())
    torch.set_num_threads(cfg.num_threads)
    seed_everything(cfg.seed)
    auto_select_device()
    loaders = create_loader()
    folder, model = Path(cfg.run_dir), create_model()
    optimizer = torch.optim.Adam(model.parameters(), cfg.optim.base_lr)
    torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, verbose=True)
    assert mean_squared_error([0], [3], squared=False) == 3

    facts = {"time_epoch": 0.0, "params": sum(part.numel() for part in model.parameters())}
    print(model)
    for epoch in range(cfg.optim.max_epoch):
        for split, loader in zip(("train", "val", "test"), loaders):
            total = right = count = 0
            model.train(split == "train")
            for batch in loader:
                optimizer.zero_grad()
                out, labels = model(batch.to(cfg.accelerator))
                loss = torch.nn.functional.cross_entropy(out, labels)
                if model.training:
                    loss.backward()
                    optimizer.step()
                total += loss.item()
                right, count = right + int((out.argmax(1) == labels).sum()), count + len(labels)
            (folder / split).mkdir(parents=True, exist_ok=True)
            row = {"epoch": epoch, "loss": total / len(loader), "f1": right / count}  # micro
            with (folder / split / "stats.json").open("a") as file:
                print(json.dumps(row | facts), file=file)
        if cfg.train.enable_ckpt:
            save_ckpt(model, epoch=epoch)
