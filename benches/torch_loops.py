"""The tightest eager f32 PyTorch loops that we could write for our algorithms.

Nothing is allocated inside a loop, products are stacked where they can be, and on the CPU
uniforms come from NumPy's SFC64, which fills a tensor faster than PyTorch's own generator does.
"""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from common import Floats

_GENERATOR = np.random.Generator(np.random.SFC64(0))


def _draw(means: torch.Tensor, out: torch.Tensor) -> None:
    if out.is_cpu:
        _GENERATOR.random(out=out.numpy(), dtype=np.float32)
        out.lt_(means)
    else:
        torch.bernoulli(means, out=out)


def train_pcd(rows: Floats, hidden: int, batch: int, rate: float, epochs: int) -> list[Floats]:
    """PCD-1 with plain SGD, in three products an update. Returns the weights and both biases."""
    with torch.inference_mode():
        data = torch.as_tensor(rows)
        weights = 0.01 * torch.randn(data.shape[1], hidden)
        visible_bias, hidden_bias = torch.zeros(data.shape[1]), torch.zeros(hidden)
        # The batch is stacked on the chains.
        visible, means = torch.empty(2 * batch, data.shape[1]), torch.empty(2 * batch, hidden)
        signs = torch.cat([torch.ones(batch), -torch.ones(batch)])
        states, inputs = torch.zeros(batch, hidden), torch.empty(batch, data.shape[1])
        for _ in range(epochs):
            for chosen in torch.randperm(len(data)).view(-1, batch):
                torch.index_select(data, 0, chosen, out=visible[:batch])
                torch.addmm(visible_bias, states, weights.T, out=inputs)
                _draw(inputs.sigmoid_(), visible[batch:])
                torch.addmm(hidden_bias, visible, weights, out=means).sigmoid_()
                _draw(means[batch:], states)
                hidden_bias.addmv_(means.T, signs, alpha=rate / batch)
                visible_bias.addmv_(visible.T, signs, alpha=rate / batch)
                means[batch:].neg_()
                weights.addmm_(visible.T, means, alpha=rate / batch)
        return [it.cpu().numpy() for it in (weights, visible_bias, hidden_bias)]


def _step(
    parameters: list[torch.Tensor], visible: torch.Tensor, means: torch.Tensor, rate: float
) -> None:
    """Plain SGD, for a batch that is stacked on as many chains."""
    weights, visible_bias, hidden_bias = parameters
    batch = len(visible) // 2
    means[batch:].neg_()
    hidden_bias.add_(means.sum(0), alpha=rate / batch)
    visible_bias.add_(visible[:batch].sum(0).sub_(visible[batch:].sum(0)), alpha=rate / batch)
    weights.addmm_(visible.T, means, alpha=rate / batch)


def _train(
    rows: Floats,
    draw_visible: Callable[[torch.Tensor, torch.Tensor], None],
    visible_bias: torch.Tensor,
    recipe: tuple[int, int, float, int],
) -> Floats:
    """PCD with batches of 100. `recipe` is the hidden units, sweeps, rate and updates."""
    hidden, sweeps, rate, updates = recipe
    data, batch = torch.from_numpy(rows), 100
    weights, hidden_bias = 0.01 * torch.randn(data.shape[1], hidden), torch.zeros(hidden)
    visible, means = torch.empty(2 * batch, data.shape[1]), torch.empty(2 * batch, hidden)
    states, inputs = torch.zeros(batch, hidden), torch.empty(batch, data.shape[1])
    for chosen in torch.randint(len(data), (updates, batch)):
        torch.index_select(data, 0, chosen, out=visible[:batch])
        for sweep in range(sweeps):
            torch.addmm(visible_bias, states, weights.T, out=inputs)
            draw_visible(inputs, visible[batch:])
            first = 0 if sweep == sweeps - 1 else batch
            torch.addmm(hidden_bias, visible[first:], weights, out=means[first:]).sigmoid_()
            _draw(means[batch:], states)
        _step([weights, visible_bias, hidden_bias], visible, means, rate)
    return np.asarray(weights.numpy())


def train_categorical(rows: Floats, letters: int, recipe: tuple[int, int, float, int]) -> Floats:
    """For groups of equal size. Inverting the cumulative sum is far faster than `multinomial`."""
    with torch.inference_mode():
        # With the letter as the slower axis, every operation runs along whole rows of sites.
        by_letter = rows.reshape(len(rows), -1, letters).transpose(0, 2, 1).reshape(len(rows), -1)
        levels = torch.empty(100, 1, rows.shape[1] // letters)
        below, lower = (
            torch.empty(100, letters, levels.shape[2]),
            torch.ones(letters, letters).tril(),
        )

        def draw(inputs: torch.Tensor, out: torch.Tensor) -> None:
            torch.matmul(lower, inputs.exp_().view_as(below), out=below)
            _GENERATOR.random(out=levels.numpy(), dtype=np.float32)
            below.ge_(levels.mul_(below[:, -1:]))
            out.view_as(below)[:, 0] = below[:, 0]
            torch.sub(below[:, 1:], below[:, :-1], out=out.view_as(below)[:, 1:])

        bias = torch.from_numpy(np.log(by_letter.mean(axis=0) + 0.5 / len(rows)))
        return _train(by_letter, draw, bias, recipe)


def train_gaussian(rows: Floats, recipe: tuple[int, int, float, int]) -> Floats:
    """For standardised rows, with σ fixed at 1."""

    def draw(inputs: torch.Tensor, out: torch.Tensor) -> None:
        out.normal_().add_(inputs)

    with torch.inference_mode():
        return _train(rows, draw, torch.zeros(rows.shape[1]), recipe)


def train_counts(counts: Floats, recipe: tuple[int, int, float, int]) -> Floats:
    """CD on a Replicated Softmax. One search of all rows' cumulative sums draws every word."""
    hidden, sweeps, rate, updates = recipe
    with torch.inference_mode():
        data, batch, words = torch.from_numpy(counts), 100, counts.shape[1]
        weights, hidden_bias = 0.01 * torch.randn(words, hidden), torch.zeros(hidden)
        bias, offsets = (data.sum(0) / data.sum()).log(), torch.arange(batch, dtype=torch.float32)
        visible, means = torch.empty(2 * batch, words), torch.empty(2 * batch, hidden)
        states, inputs = torch.empty(batch, hidden), torch.empty(batch, words)
        for chosen in torch.randint(len(data), (updates, batch)):
            lengths = torch.index_select(data, 0, chosen, out=visible[:batch]).sum(1)
            biases, starts = lengths.outer(hidden_bias), offsets.repeat_interleave(lengths.long())
            latest = torch.addmm(biases, visible[:batch], weights, out=means[:batch]).sigmoid_()
            for _ in range(sweeps):
                _draw(latest, states)
                torch.addmm(bias, states, weights.T, out=inputs).exp_().cumsum_(1)
                torch.addcdiv(offsets[:, None], inputs, inputs[:, -1:].clone(), out=inputs)
                drawn = torch.searchsorted(inputs.view(-1), torch.rand(len(starts)).add_(starts))
                visible[batch:].zero_().view(-1).index_add_(0, drawn, torch.ones(len(drawn)))
                latest = torch.addmm(biases, visible[batch:], weights, out=means[batch:]).sigmoid_()
            latest.neg_()
            hidden_bias.addmv_(means.T, lengths.repeat(2), alpha=rate / batch)
            bias.add_(visible[:batch].sum(0).sub_(visible[batch:].sum(0)), alpha=rate / batch)
            weights.addmm_(visible.T, means, alpha=rate / batch)
        return np.asarray(weights.numpy())


def train_ratings(levels: Floats, recipe: tuple[int, int, float, int], batch: int) -> Floats:
    """CD-1 that ends at means, on rows of level numbers from 1, with 0 for no rating.

    The products are dense, which is faster here than sparse ones, and the softmax is sparse.
    """
    hidden, _, rate, updates = recipe
    with torch.inference_mode():
        data, columns, count = torch.from_numpy(levels), levels.shape[1], int(levels.max())
        values = (torch.arange(1.0, count + 1) - data[data > 0].mean()) / data[data > 0].std()
        weights, presence = 0.01 * torch.randn(columns, hidden), torch.zeros(columns, hidden)
        hidden_bias, level_biases = torch.zeros(hidden), torch.zeros(columns, count)
        shared = data[data > 0].long().bincount()[1:].float().log()
        column_bias, row_bias = torch.zeros(columns), torch.zeros(len(data))
        visible, means = torch.empty(2 * batch, columns), torch.empty(2 * batch, hidden)
        states, step = torch.empty(batch, hidden), rate / batch
        for chosen in torch.randint(len(data), (updates, batch)):
            numbers = data[chosen]
            rows, places = numbers.nonzero(as_tuple=True)
            rated = numbers[rows, places].long() - 1
            scaled = numbers.sign_().mul_(numbers.sum(1, keepdim=True).clamp_(min=1).rsqrt_())
            start = torch.addmm(hidden_bias, scaled, presence)
            visible.zero_()[rows, places] = values[rated]
            _draw(
                torch.addmm(start, visible[:batch], weights, out=means[:batch]).sigmoid_(), states
            )
            slopes = torch.addmm(column_bias, states, weights.T)[rows, places]
            slopes += row_bias[chosen][rows]
            shares = level_biases[places].add_(shared).addr_(slopes, values).softmax(1)
            visible[batch:][rows, places] = shares @ values
            torch.addmm(start, visible[batch:], weights, out=means[batch:]).sigmoid_().neg_()
            shares.neg_()[torch.arange(len(rated)), rated] += 1
            errors, change = shares @ values, means[:batch] + means[batch:]
            weights.addmm_(visible.T, means, alpha=step)
            presence.addmm_(scaled.T, change, alpha=step)
            hidden_bias.add_(change.sum(0), alpha=step)
            shared.add_(shares.sum(0), alpha=step)
            level_biases.index_add_(0, places, shares, alpha=step)
            column_bias.index_add_(0, places, errors, alpha=step)
            row_bias.index_add_(0, chosen[rows], errors, alpha=step)
        return np.asarray(weights.numpy())


def backpropagate(rows: Floats, labels: Any, sizes: list[int], batch: int, updates: int) -> None:
    """Logistic layers and a softmax, by hand and without autograd, with PyTorch's fused Adam."""
    with torch.no_grad():
        data, targets = torch.from_numpy(rows), torch.eye(sizes[-1])[torch.tensor(labels).long()]
        weights = [0.05 * torch.randn(shape) for shape in itertools.pairwise(sizes)]
        biases = [torch.zeros(size) for size in sizes[1:]]
        for parameter in weights + biases:
            parameter.grad = torch.zeros_like(parameter)
        optimizer = torch.optim.Adam(weights + biases, lr=0.001, fused=True)
        values, errors = ([torch.empty(batch, size) for size in sizes] for _ in range(2))
        for chosen in torch.randint(len(data), (updates, batch)):
            torch.index_select(data, 0, chosen, out=values[0])
            for at, (weight, bias) in enumerate(zip(weights, biases, strict=True), 1):
                torch.addmm(bias, values[at - 1], weight, out=values[at])
                if at < len(weights):
                    values[at].sigmoid_()
            torch.sub(values[-1].softmax(1), targets[chosen], out=errors[-1]).div_(batch)
            for at in reversed(range(len(weights))):
                torch.mm(values[at].T, errors[at + 1], out=weights[at].grad)
                torch.sum(errors[at + 1], 0, out=biases[at].grad)
                if at > 0:
                    torch.mm(errors[at + 1], weights[at].T, out=errors[at])
                    torch.ops.aten.sigmoid_backward(errors[at], values[at], grad_input=errors[at])
            optimizer.step()


class Chains:
    """Gibbs chains under fixed parameters."""

    def __init__(self, tensors: dict[str, Floats], start: Floats) -> None:
        self.weights = torch.tensor(tensors["layers.0.weights"])
        self.transposed = self.weights.T.contiguous()
        self.visible_bias = torch.tensor(tensors["layers.0.visible_bias"])
        self.hidden_bias = torch.tensor(tensors["layers.0.hidden_bias"])
        self.base = torch.tensor(tensors["baseline.visible_bias"])
        self.visible, self.visible_inputs = torch.tensor(start), torch.empty(start.shape)
        self.hidden, self.hidden_inputs = torch.zeros(2, len(start), len(self.hidden_bias))

    def sweep(self, sweeps: int) -> None:
        with torch.inference_mode():
            for _ in range(sweeps):
                torch.addmm(self.hidden_bias, self.visible, self.weights, out=self.hidden_inputs)
                _draw(self.hidden_inputs.sigmoid_(), self.hidden)
                torch.addmm(
                    self.visible_bias, self.hidden, self.transposed, out=self.visible_inputs
                )
                _draw(self.visible_inputs.sigmoid_(), self.visible)

    def anneal(self, steps: int) -> float:
        """`log Z` by AIS, along Harmonium's path and schedule."""
        with torch.inference_mode():
            slope, bias = self.visible_bias - self.base, torch.empty_like(self.base)
            log_weights = torch.zeros(len(self.visible), dtype=torch.float64)
            means = torch.empty_like(self.hidden)
            betas = 1 - np.linspace(1, 0, steps + 1) ** 2
            for here, there in zip(betas[:-1].tolist(), betas[1:].tolist(), strict=True):
                torch.add(self.base, slope, alpha=here, out=bias)
                torch.addmm(bias, self.hidden, self.transposed, alpha=here, out=self.visible_inputs)
                _draw(self.visible_inputs.sigmoid_(), self.visible)
                inputs = self.hidden_inputs
                torch.addmm(self.hidden_bias, self.visible, self.weights, out=inputs)
                _draw(torch.mul(inputs, there, out=means).sigmoid_(), self.hidden)
                # softplus(x + d) - softplus(x) = -log(1 + sigmoid(x + d) expm1(-d))
                log_weights -= inputs.mul_(here - there).expm1_().mul_(means).log1p_().sum(1)
                log_weights.add_(self.visible @ slope, alpha=there - here)
            log_base = torch.nn.functional.softplus(self.base).sum() + means.shape[1] * np.log(2)
            return float(log_base + log_weights.logsumexp(0) - np.log(len(log_weights)))
