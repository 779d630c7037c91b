import pytest

from graphgps_ext.common.config_files import find_config, merge_config
from graphgps_ext.errors import InputError


@pytest.fixture
def merge(config, tmp_path):
    def merge(text, *overrides):
        path = tmp_path / "mine.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        merge_config(config, path, overrides)

    return merge


def test_values_are_read_as_what_they_plainly_are(merge, config):
    text = "optim: {base_lr: 1e-3, weight_decay: 0, max_epoch: 1e2}\ngnn.dropout: 0\ntrain:\n"
    merge(text, "gnn.als.asym", "false", "dataset.name", "2024", "optim.steps", "(1, 2)")
    values = config.optim.base_lr, config.optim.weight_decay, config.optim.max_epoch
    assert list(map(repr, values)) == ["0.001", "0.0", "100"]
    assert (config.gnn.als.asym, config.dataset.name, config.optim.steps) == (False, "2024", [1, 2])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(merge, config, encoding):
    merge("# α\r\ngnn:\r\n\r\n  als:\r\n    heads: 4\r\n".encode(encoding))
    assert config.gnn.als.heads == 4


def test_text_is_never_run(merge, config):
    merge("dataset: {name: \"__import__('os').getcwd()\"}")
    assert config.dataset.name == "__import__('os').getcwd()"
    with pytest.raises(InputError, match="Cannot read"):
        merge("seed: !!python/object/apply:os.getpid []")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "gnn: {als: {alhpa: 0.1}}",
            "'gnn.als.alhpa' in .*mine.yaml. Did you mean 'gnn.als.alpha'",
        ),
        ("GNN: {Dropout: 0.1}", "Did you mean 'gnn.dropout'"),
        ("zzz: 1", "No key has a similar name"),
        ("seed: {deep: 1}", "Unknown config key 'seed.deep'"),
        ("gnn: {als: 3}", "'gnn.als' in .* is a group"),
        ("gnn: {als: {heads: two}}", "'gnn.als.heads' in .*mine.yaml must be a whole number"),
        ("gnn:\n  dropout: 0,5", "must be a number, not '0,5'"),
        ("gnn:\n  dropout:", "must be a number, not None"),
        ("gnn: {als: {asym: 2}}", "True or False"),
        ("gnn:\n\tdropout: 1", "Cannot read .*mine.yaml"),
        ("just words", "key: value"),
    ],
)
def test_mistakes_name_the_key_and_the_file(merge, text, message):
    with pytest.raises(InputError, match=message):
        merge(text)


def test_an_override_without_a_value(merge):
    with pytest.raises(InputError, match="pairs of key and value"):
        merge("", "seed")


def test_shipped_configs_are_found_by_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert find_config("node/minesweeper-ALS") == find_config("configs/node/minesweeper-ALS.yaml")
    with pytest.raises(InputError, match="Did you mean 'node/minesweeper-ALS'"):
        find_config("node/minesweper-ALS")
