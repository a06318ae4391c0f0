"""DINOv2-small, a pretrained vision transformer, run with numpy and scipy's BLAS.

The network cuts a picture into square patches and describes each by what it shows. It is described in Oquab and
others, "DINOv2: Learning Robust Visual Features without Supervision". `tools/seeing/packing.py` packs its weights.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from ..geometry.fields import product
from ..model.arrays import Bools, Floats
from ..model.errors import TransferError

FILE = Path(__file__).resolve().parents[2] / "presets" / "dinov2_small.npz"
PATCH = 14  # The side of a patch, in pixels.
READ_LAYERS = (6, 9, 12)  # The features are the outputs of these layers, counted from 1.
_HEADS = 6
# The network was trained on colours that were standardised with these.
_MEAN_COLOUR, _COLOUR_SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


def describe(pictures: Sequence[tuple[Floats, Bools]]) -> list[Floats]:
    """Return for each picture the (k, features) of its k shown patches, in the order of `numpy.nonzero`.

    A picture is its (side * PATCH, side * PATCH, 3) sRGB from 0 to 1, by column and then by row upwards, and a (side,
    side) mask of the patches that are shown. The others are left out, so an empty background costs no time. Pictures
    do not affect each other, but several at once are quicker.
    """
    each = [_embedded(*picture) for picture in pictures]
    tokens, starts, features = np.concatenate(each), np.cumsum([len(own) for own in each[:-1]], dtype=int), []
    for layer in range(max(READ_LAYERS)):
        projected = np.split(_linear(f"{layer}.qkv", _normed(f"{layer}.norm1", tokens)), starts)
        tokens += _linear(f"{layer}.attended", np.concatenate([_attention(own) for own in projected]))
        tokens += _linear(f"{layer}.narrow", _gelu(_linear(f"{layer}.widen", _normed(f"{layer}.norm2", tokens))))
        if layer + 1 in READ_LAYERS:
            features.append(_standardised(tokens))
    return [own[1:] for own in np.split(np.hstack(features), starts)]


def _embedded(image: Floats, shown: Bools) -> Floats:
    """Return a picture's (1 + k, width) tokens: the class token, and one for each shown patch."""
    standard, side = (image.astype(np.float32) - _MEAN_COLOUR) / _COLOUR_SPREAD, len(shown)
    patches = standard.reshape(side, PATCH, side, PATCH, 3).swapaxes(1, 2)[shown].reshape(int(shown.sum()), -1)
    return np.asarray(np.r_[_weights()["class_token"], _linear("patches", patches) + _positions(side)[shown]])


@cache
def _weights() -> Mapping[str, Floats]:
    if not FILE.is_file():
        raise TransferError(f"{FILE.name} is missing from {FILE.parent}. Install the extension's zip again")
    with np.load(FILE) as packed:
        return dict(packed)


@cache
def _positions(side: int) -> Floats:
    """Return the (side, side, width) embeddings of the patches' places, interpolated from the network's own grid."""
    grid = _weights()["positions"].astype(np.float32)
    places = ((np.arange(side) + 0.5) * len(grid) / side - 0.5).clip(0, len(grid) - 1)
    shares = np.maximum(1 - np.abs(places[:, None] - np.arange(len(grid))), 0)
    return product(np.kron(shares, shares), grid.reshape(len(grid) ** 2, -1)).reshape(side, side, -1)


def _linear(name: str, inputs: Floats) -> Floats:
    """Apply a matrix of 8-bit integers. It is widened for each use, which keeps 60 MB out of memory."""
    weights = _weights()
    outputs = product(inputs, weights[name].astype(np.float32).T)
    scale, bias = weights[f"{name}.affine"]
    outputs *= scale
    outputs += bias
    return outputs


def _standardised(tokens: Floats) -> Floats:
    centred = tokens - tokens.mean(axis=1, keepdims=True)
    return np.asarray(centred / np.sqrt((centred * centred).mean(axis=1, keepdims=True) + np.float32(1e-6)))


def _normed(name: str, tokens: Floats) -> Floats:
    gain, bias = _weights()[name]
    return np.asarray(_standardised(tokens) * gain + bias)


def _attention(projected: Floats) -> Floats:
    """Mix the tokens. `projected` is (k, 3 * width): the queries, keys and values of all heads."""
    heads = np.ascontiguousarray(projected.reshape(len(projected), 3, _HEADS, -1).transpose(2, 1, 0, 3))
    mixed = []
    for queries, keys, values in heads:
        scores = product(queries * np.float32(queries.shape[1] ** -0.5), keys.T)
        scores -= scores.max(axis=1, keepdims=True)
        np.exp(scores, out=scores)
        mixed.append(product(scores, values) / scores.sum(axis=1, keepdims=True))
    return np.hstack(mixed)


def _gelu(x: Floats) -> Floats:
    """The usual approximation by tanh, computed in place, since it is applied to the widest arrays."""
    y = x * x
    y *= np.float32(0.0356774)
    y += np.float32(0.7978846)
    y *= x
    np.tanh(y, out=y)
    y += 1
    y *= x
    y *= np.float32(0.5)
    return y
