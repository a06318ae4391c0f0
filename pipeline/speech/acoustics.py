"""CMU Sphinx's acoustic model as arrays. Lips need every phone's probability, which pocketsphinx does not give.

A phone has three states. Each state's likelihood is a product over three streams of features, of a mixture of the
phone's 128 Gaussians. The model has states for a phone between any two others. Here the first two states keep only
the phone before, and the last only the phone after, which leaves few enough to follow them all.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pocketsphinx
from scipy import sparse

from ...solver.geometry.fields import product
from ...solver.model.arrays import Floats, Ints
from .features import CEPSTRA

PHONES = (
    *("+NSN+", "+SPN+", "AA", "AE", "AH", "AO", "AW", "AY", "B", "CH", "D", "DH", "EH", "ER", "EY", "F", "G", "HH"),
    *("IH", "IY", "JH", "K", "L", "M", "N", "NG", "OW", "OY", "P", "R", "S", "SH", "SIL", "T", "TH", "UH", "UW", "V"),
    *("W", "Y", "Z", "ZH"),
)
SILENCE = PHONES.index("SIL")
NOISES = [PHONES.index("+NSN+"), PHONES.index("+SPN+")]
STATES, _STREAMS, _GAUSSIANS = 3, 3, 128
_PHONE_COUNT = len(PHONES)
_LOG_BASE = 1.0001  # Sphinx stores logarithms to this base, and those of mixture weights divided by 1,024.
_LEAST_VARIANCE = 1e-4
_LEAST_LOG_DENSITY = -18.0  # No Gaussian counts as less likely than this, against the frame's best.
_GRAMMAR_WEIGHT = 0.85  # English's order of phones is raised to this power, which softens it for other languages.
_NOISE_ODDS = 0.01  # A noise is this much less likely to come next than a pause.


@dataclass(frozen=True, eq=False)
class AcousticModel:
    """The parts of a hidden Markov model of speech.

    gaussians: (streams, 27, phones * 128) coefficients of x², x and 1 in each Gaussian's log density.
    mixtures:  (streams, phones, 128, states * phones) weights of a phone's Gaussians, for each state and neighbour.
    stays:     (phones, states) probability that a state lasts another frame.
    follows:   (phones, phones, phones) probability, for a phone and the one before it, of the one after it.
    """

    gaussians: Floats
    mixtures: Floats
    stays: Floats
    follows: Floats

    def _log_densities(self, features: Floats, stream: int) -> Floats:
        return product(np.c_[features**2, features, np.ones(len(features), np.float32)], self.gaussians[stream])

    def fit(self, cepstra: Floats) -> float:
        """Return how well (frames, 13) cepstra suit the model, as the mean log density of their best Gaussians."""
        return float(self._log_densities(cepstra, 0).max(axis=1).mean())

    def likelihoods(self, streams: Floats) -> Floats:
        """Return (frames, phones, states, neighbours) likelihoods of (3, frames, 13) features, up to a factor."""
        found = np.ones((streams.shape[1], _PHONE_COUNT, STATES * _PHONE_COUNT), np.float32)
        for stream, features in enumerate(streams):
            densities = self._log_densities(features, stream)
            densities -= densities.max(axis=1, keepdims=True)
            np.exp(np.maximum(densities, _LEAST_LOG_DENSITY, out=densities), out=densities)
            for phone, own in enumerate(np.split(densities, _PHONE_COUNT, axis=1)):
                found[:, phone] *= product(own, self.mixtures[stream, phone])
        return found.reshape(-1, _PHONE_COUNT, STATES, _PHONE_COUNT)


@cache
def acoustic_model() -> AcousticModel:
    shape = (_PHONE_COUNT, _STREAMS, _GAUSSIANS, CEPSTRA)
    means, variances = (_floats(name, shape).swapaxes(0, 1) for name in ("means", "variances"))
    variances = np.maximum(variances, _LEAST_VARIANCE)
    constant = (means**2 / variances + np.log(variances)).sum(axis=3, keepdims=True)
    gaussians = np.concatenate([-0.5 / variances, means / variances, -0.5 * constant], axis=3)
    counts = _floats("transition_matrices", (_PHONE_COUNT, STATES, STATES + 1))
    follows = _phone_trigrams()
    return AcousticModel(
        gaussians.reshape(_STREAMS, _PHONE_COUNT * _GAUSSIANS, -1).swapaxes(1, 2),
        _mixtures(follows),
        np.diagonal(counts, axis1=1, axis2=2) / counts.sum(axis=2),
        follows,
    )


def _read(name: str) -> bytes:
    return Path(pocketsphinx.get_model_path(f"en-us/en-us/{name}")).read_bytes()


def _floats(name: str, shape: tuple[int, ...]) -> Floats:
    """Read the array that ends a Sphinx file, before its checksum."""
    return np.frombuffer(_read(name)[-4 * int(np.prod(shape)) - 4 : -4], "<f4").reshape(shape)


def _phone_trigrams() -> Floats:
    grammar = pocketsphinx.NGramModel(
        pocketsphinx.Config(), pocketsphinx.LogMath(), pocketsphinx.get_model_path("en-us/en-us-phone.lm.bin")
    )
    names = ["SIL" if phone in NOISES else name for phone, name in enumerate(PHONES)]
    triples = itertools.product(names, repeat=3)
    logs = np.array([grammar.prob([after, phone, before]) for phone, before, after in triples])
    follows = _LOG_BASE ** (_GRAMMAR_WEIGHT * logs.reshape(_PHONE_COUNT, _PHONE_COUNT, _PHONE_COUNT))
    follows[..., NOISES] *= _NOISE_ODDS
    return np.asarray(follows / follows.sum(axis=2, keepdims=True), np.float32)


def _triphones() -> tuple[Ints, Ints]:
    """Return the (n, 3) phone, phone before and phone after of the model's n triphones, and their (n, 3) senones.

    The file describes its own layout in its header. Its first entries are the phones without neighbours.
    """
    data = _read("mdef")
    start = 12 + int.from_bytes(data[8:12], "little")
    _, count, _, _, _, _, sequences, *_ = np.frombuffer(data, "<i4", 10, start).tolist()
    end = len(data) - 2 * STATES * sequences
    layout = np.dtype([("sequence", "<i4"), ("matrix", "<i4"), ("position", "u1"), ("phones", "u1", 3)])
    entries = np.frombuffer(data, layout, count, end - 4 - count * layout.itemsize)
    senones = np.frombuffer(data, "<i2", offset=end).reshape(-1, STATES)
    return entries["phones"].astype(int), senones[entries["sequence"]]


def _mixtures(follows: Floats) -> Floats:
    """Average the senones' mixture weights over the neighbour that each state forgets, by how usual that one is."""
    phones, senones = _triphones()
    count = int(senones.max()) + 1
    stored = np.frombuffer(_read("sendump")[-_STREAMS * _GAUSSIANS * count :], np.uint8).reshape(-1, count)
    weights = (_LOG_BASE ** (-1024.0 * np.arange(256))).astype(np.float32)[stored.T]
    phone, before, after = phones[_PHONE_COUNT:].T
    rows = (phone[:, None] * STATES + np.arange(STATES)) * _PHONE_COUNT + np.column_stack([before, before, after])
    usual = follows[phone, before, after] * follows.mean(axis=1)[before, phone]
    shares = sparse.csr_matrix(
        (np.repeat(usual, STATES), (rows.ravel(), senones[_PHONE_COUNT:].ravel())),
        (_PHONE_COUNT * STATES * _PHONE_COUNT, count),
    )
    # A pair of phones that the model has never met takes the senones of the phone alone.
    mixed = shares @ weights + 1e-9 * weights[np.repeat(senones[:_PHONE_COUNT], _PHONE_COUNT)]
    mixed = mixed.reshape(_PHONE_COUNT, STATES * _PHONE_COUNT, _STREAMS, _GAUSSIANS)
    return np.ascontiguousarray((mixed / mixed.sum(axis=3, keepdims=True)).transpose(2, 0, 3, 1), np.float32)
