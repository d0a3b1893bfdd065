"""A light network from an address's characters, its place and the hour to minutes."""

import copy
import math
import sys
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import torch
from torch import nn

from couriergym.forecast.handover.addresses import plain
from couriergym.forecast.handover.drop_offs import DropOffs
from couriergym.threads import one_thread
from couriergym.world.streets import Floats

MOST_CHARACTERS, LONGEST_TEXT = 4_000, 96
_HIDDEN, _HARMONICS = 32, 4
_CELL_METRES, _CELLS, _CELL_WIDTH = np.array([80.0, 300.0, 1200.0]), 1 << 15, 6
_CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
_BATCH, _EPOCHS, _FEWEST_STEPS, _CHECKS, _ROWS_CHECKED = 64, 12, 60, 10, 2_000
_LEARNING_RATE, _SHARE_BLANKED = 0.01, 0.1
_END, _UNKNOWN, _FIRST_CHARACTER = 1, 2, 3  # and 0 pads


class Lstm(nn.Module):
    def __init__(self, alphabet: str, weights: Mapping[str, np.ndarray] | None = None) -> None:
        super().__init__()
        self.alphabet = alphabet
        self._codes = np.full(sys.maxunicode + 1, _UNKNOWN, np.int16)  # by code point
        self._codes[list(map(ord, alphabet))] = _FIRST_CHARACTER + np.arange(len(alphabet))
        self._codes[[0, ord("\n")]] = 0, _END
        self.letters = nn.Embedding(len(alphabet) + _FIRST_CHARACTER, 16)
        self.reader = nn.LSTM(16, _HIDDEN, batch_first=True)
        self.cells = nn.Parameter(torch.zeros(_CELLS, _CELL_WIDTH))
        inputs = _HIDDEN + len(_CELL_METRES) * _CELL_WIDTH + 2 * _HARMONICS
        self.head = nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 1))
        self.mean, self.deviation = nn.Buffer(torch.zeros(())), nn.Buffer(torch.ones(()))
        if weights is not None:
            self.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})

    def weights(self) -> dict[str, np.ndarray]:
        return {name: value.numpy() for name, value in self.state_dict().items()}

    @one_thread()
    @torch.inference_mode()
    def minutes(self, drop_offs: DropOffs) -> Floats:
        minutes = np.zeros(len(drop_offs))
        by_length = np.argsort([len(text) for text in drop_offs.address])
        for first in range(0, len(drop_offs), 512):
            rows = by_length[first : first + 512]
            minutes[rows] = self(drop_offs.take(rows)).numpy()
        return minutes.clip(min=0)

    def forward(self, drop_offs: DropOffs) -> torch.Tensor:
        hours = drop_offs.hour[:, None] * (np.arange(1, _HARMONICS + 1) * 2 * math.pi / 24)
        time = np.nan_to_num(np.hstack([np.sin(hours), np.cos(hours)], dtype=np.float32))
        parts = (
            self._read(drop_offs.address.tolist()),
            self._locate(drop_offs.xy),
            torch.from_numpy(time),
        )
        return self.mean + self.deviation * self.head(torch.cat(parts, 1))[:, 0]

    def _read(self, texts: Sequence[str]) -> torch.Tensor:
        padded = np.array([plain(text)[:LONGEST_TEXT] + "\n" for text in texts])
        letters = torch.from_numpy(self._codes[padded[:, None].view(np.uint32)]).long()
        states = self.reader(self.letters(letters))[0]
        return states.masked_fill((letters == 0)[..., None], -1).max(1).values

    def _locate(self, xy: Floats) -> torch.Tensor:
        """On each grid, a bilinear mix of the cell's corners. Hashing lets a grid be any size."""
        cell, within = np.divmod(np.nan_to_num(xy)[:, None] / _CELL_METRES[:, None], 1)
        corners = (cell[:, :, None].astype(np.int64) + _CORNERS) @ (73_856_093, 19_349_663)
        corners = (corners + 83_492_791 * np.arange(len(_CELL_METRES))[:, None]) % _CELLS
        shares = np.abs(1 - _CORNERS - within[:, :, None]).prod(axis=3, dtype=np.float32)
        shares[np.isnan(xy).any(axis=1)] = 0
        found = nn.functional.embedding(torch.from_numpy(corners), self.cells)
        return (found * torch.from_numpy(shares)[..., None]).sum(2).flatten(1)


@one_thread()
def train(
    learning: tuple[DropOffs, Floats],
    weights: Floats,
    checking: tuple[DropOffs, Floats],
    most_steps: int,
    seed: int,
) -> Lstm:
    """Orders are drawn by their `weights`. The network that checks best is kept."""
    (drop_offs, minutes), generator = learning, np.random.default_rng(seed)
    letters = Counter("".join(map(plain, pd.unique(drop_offs.address))))
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        network = Lstm("".join(letter for letter, _ in letters.most_common(MOST_CHARACTERS)))
    if np.isnan(drop_offs.hour).all():  # untrained weights would answer a later hour with noise
        nn.init.zeros_(network.head.get_parameter("0.weight")[:, -2 * _HARMONICS :])
    network.mean.fill_(minutes.mean())
    network.deviation.fill_(deviation := max(minutes.std(), 0.1))
    steps = min(most_steps, max(_FEWEST_STEPS, _EPOCHS * len(drop_offs) // _BATCH))
    optimiser = torch.optim.AdamW(network.parameters(), _LEARNING_RATE, fused=True)
    checked = generator.permutation(len(checking[1]))[:_ROWS_CHECKED]
    least, best = math.inf, network
    batches = generator.choice(len(drop_offs), (steps, _BATCH), p=weights / weights.sum())
    for step, rows in enumerate(batches):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(1, 2 - 2 * step / steps)
        batch = drop_offs.take(rows)
        for values in batch.xy, batch.hour:  # so that it can answer without them
            values[generator.random(_BATCH) < _SHARE_BLANKED] = np.nan
        wanted = torch.tensor(minutes[rows], dtype=torch.float32)
        optimiser.zero_grad()
        nn.functional.smooth_l1_loss(network(batch), wanted, beta=deviation).backward()
        optimiser.step()
        if (steps - 1 - step) % max(1, steps // _CHECKS) == 0:
            error = np.abs(network.minutes(checking[0].take(checked)) - checking[1][checked]).mean()
            if error < least:
                least, best = error, copy.deepcopy(network)
    return best
