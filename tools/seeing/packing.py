"""Downloads the image network, checks it, and packs the layers that are used with 8 bits to a weight."""

from __future__ import annotations

import hashlib
import sys
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from expression_transfer.solver.model.arrays import Floats
from expression_transfer.solver.seeing.network import FILE, READ_LAYERS

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"


def _download() -> dict[str, Floats]:
    path = Path(hf_hub_download(REPOSITORY, "model.safetensors", revision=REVISION))
    if (found := hashlib.sha256(path.read_bytes()).hexdigest()) != SHA256:
        sys.exit(f"{path} has SHA-256 {found}, not the pinned {SHA256}")
    return load_file(path)


def _quantised(name: str, matrix: Floats, bias: Floats, gain: Floats | float = 1.0) -> dict[str, Floats]:
    """Round an (outputs, inputs) matrix with one scale for each output, and fold the output's `gain` into that."""
    scale = np.abs(matrix).max(axis=1) / 127 + 1e-30
    return {
        name: np.rint(matrix / scale[:, None]).astype(np.int8),
        f"{name}.affine": np.array([scale * gain, bias * gain], np.float32),
    }


def _layer(number: int, model: dict[str, Floats]) -> dict[str, Floats]:
    def pair(name: str) -> tuple[Floats, Floats]:
        return model[f"encoder.layer.{number}.{name}.weight"], model[f"encoder.layer.{number}.{name}.bias"]

    gains = [model[f"encoder.layer.{number}.layer_scale{step}.lambda1"] for step in (1, 2)]
    matrices, biases = zip(*(pair(f"attention.attention.{name}") for name in ("query", "key", "value")), strict=True)
    return {
        **{f"{number}.{norm}": np.array(pair(norm)) for norm in ("norm1", "norm2")},
        **_quantised(f"{number}.qkv", np.concatenate(matrices), np.concatenate(biases)),
        **_quantised(f"{number}.attended", *pair("attention.output.dense"), gains[0]),
        **_quantised(f"{number}.widen", *pair("mlp.fc1")),
        **_quantised(f"{number}.narrow", *pair("mlp.fc2"), gains[1]),
    }


def pack(folder: Path) -> None:
    model = _download()
    first, grid = np.split(model["embeddings.position_embeddings"][0], [1])
    side = round(len(grid) ** 0.5)
    # The network reads by rows downwards, and our pictures are by column and then by row upwards.
    kernels = model["embeddings.patch_embeddings.projection.weight"][:, :, ::-1].transpose(0, 3, 2, 1)
    packed = {
        "class_token": model["embeddings.cls_token"][0] + first,
        "positions": grid.reshape(side, side, -1)[::-1].swapaxes(0, 1).astype(np.float16, order="C"),
        **_quantised(
            "patches", kernels.reshape(len(kernels), -1), model["embeddings.patch_embeddings.projection.bias"]
        ),
    }
    for number in range(max(READ_LAYERS)):
        packed |= _layer(number, model)
    folder.mkdir(exist_ok=True)
    np.savez(folder / FILE.name, **packed)


if __name__ == "__main__":
    pack(Path(sys.argv[1]))
