"""The compiled step of the streaming actor-critic (Elsayed, Lupu, Vasan and Mahmood, arXiv 2410.14606, v3).

A network's `values` are one float32 array, with the rows named below. Along a row, each layer's matrix is followed
by its bias. The first matrix is inputs x outputs and the others outputs x inputs, so that every inner loop runs
over a hidden layer, whose width suits SIMD. Hidden layers are linear, LayerNorm, LeakyReLU.
A normaliser is one float64 array of shape (3, size).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from humanoid_envs.kernels import kernel

WEIGHT, TRACE, SCALE, ANCHOR = range(4)  # w, z and v of the paper, and the weights that `pull` leads back to.
MEAN, VAR, COUNT = range(3)
LEAK = 0.01
NORM_EPS = 1e-5
EPS = 1e-8
TINY = 1e-20  # Added to every gradient, so that no trace decays to a denormal number, which is slow.
LEAST_PULL = 2e-4  # Smaller pulls are saved up: memory traffic is what limits an update's speed.
FAST = {"reassoc", "contract", "arcp", "nsz"}  # Lets sums be vectorised, and keeps NaN meaningful.
f32 = np.float32
# These allocate nothing. Counting references to their slices would take as long as their arithmetic.
# They are inlined: a call goes to whichever copy was loaded first, and copies order their sums differently.
inner = kernel(fastmath=FAST, error_model="numpy", forceinline=True, _nrt=False)


class Network(NamedTuple):
    values: np.ndarray
    sizes: np.ndarray  # Of the input, the hidden layers and the output.
    step_factors: np.ndarray  # Of each layer's step size, then of the output's biases. 0 costs no update.
    # Row k is the input of layer k in the latest pass, and the last row the output.
    activations: np.ndarray
    inverse_stds: np.ndarray  # Of the LayerNorm that made each row.
    gradients: np.ndarray  # Of the objective, by the same rows.


class Agent(NamedTuple):
    """All that `act` and `update` work on."""

    actor: Network
    critic: Network
    obs_stats: np.ndarray
    reward_stats: np.ndarray
    discounted: np.ndarray  # The episode's discounted sum of rewards.
    pull_owed: np.ndarray  # The sum of the pulls that are yet to be made.
    config: np.ndarray  # One record of the `StreamConfig`'s numbers, and whether to learn `output_only`.
    bounds: np.ndarray  # The lowest action and the highest.
    drawn: np.ndarray  # The latest action, before it was clipped.
    noise: np.ndarray  # The latest, in units of the std.
    transition: tuple[np.ndarray, np.ndarray, np.ndarray]  # `obs`, `action` and `next_obs`, flat.
    rng: np.random.Generator


@inner
def forward(network: Network, wanted: int) -> None:
    """From the first row of `activations` to the others. Of the output, only the first `wanted` entries."""
    w, sizes, rows = network.values[WEIGHT], network.sizes, network.activations
    start = 0
    for k in range(len(sizes) - 1):
        inputs, outputs, bias = sizes[k], sizes[k + 1], start + sizes[k] * sizes[k + 1]
        is_hidden = k < len(sizes) - 2
        below, above = rows[k, :inputs], rows[k + 1, : outputs if is_hidden else wanted]
        if k:
            matvec(w[start:], below, above)
        else:
            vecmat(below, w, outputs, above)
        biases = w[bias:]
        for j in range(len(above)):
            above[j] += biases[j]
        if is_hidden:
            network.inverse_stds[k + 1] = _activate(above)
        start = bias + outputs


@inner
def matvec(matrix: np.ndarray, x: np.ndarray, out: np.ndarray) -> None:
    """out = matrix @ x, for a flat matrix. Four rows at a time share the loads of x."""
    n, whole = len(x), len(out) // 4 * 4
    for j in range(0, whole, 4):
        a, b, c, d = matrix[j * n :], matrix[(j + 1) * n :], matrix[(j + 2) * n :], matrix[(j + 3) * n :]
        p = q = r = s = f32(0)
        for i in range(n):
            p, q, r, s = p + a[i] * x[i], q + b[i] * x[i], r + c[i] * x[i], s + d[i] * x[i]
        out[j], out[j + 1], out[j + 2], out[j + 3] = p, q, r, s
    for j in range(whole, len(out)):
        a, p = matrix[j * n :], f32(0)
        for i in range(n):
            p += a[i] * x[i]
        out[j] = p


@inner
def vecmat(x: np.ndarray, matrix: np.ndarray, n: int, out: np.ndarray) -> None:
    """out = x @ matrix, for a flat matrix of `n` columns. Four rows at a time share the stores to `out`."""
    whole = len(x) // 4 * 4
    for j in range(len(out)):
        out[j] = 0
    for i in range(0, whole, 4):
        a, b, c, d = matrix[i * n :], matrix[(i + 1) * n :], matrix[(i + 2) * n :], matrix[(i + 3) * n :]
        p, q, r, s = x[i], x[i + 1], x[i + 2], x[i + 3]
        for j in range(len(out)):
            out[j] += p * a[j] + q * b[j] + r * c[j] + s * d[j]
    for i in range(whole, len(x)):
        a, p = matrix[i * n :], x[i]
        for j in range(len(out)):
            out[j] += p * a[j]


@inner
def _activate(x: np.ndarray) -> np.float32:
    """LayerNorm and LeakyReLU, in place. Returns 1/std."""
    mean = var = f32(0)
    for j in range(len(x)):
        mean += x[j]
    mean /= f32(len(x))
    for j in range(len(x)):
        var += (x[j] - mean) * (x[j] - mean)
    inverse_std = f32(1 / math.sqrt(var / len(x) + NORM_EPS))
    for j in range(len(x)):
        normed = (x[j] - mean) * inverse_std
        x[j] = normed if normed > 0 else f32(LEAK) * normed
    return inverse_std


@inner
def learn(
    network: Network,
    wanted: int,
    delta: float,
    decay: float,
    step: float,
    beta: float,
    output_only: bool = False,
) -> np.float32:
    """Backward pass, trace and update. Returns the sum over weights of |delta z| / v.

    It follows `forward`, once the last row of `gradients` is filled in.
    """
    values, sizes, step_factors, rows, inverse_stds, gradients = network
    end, push = weight_count(sizes), f32(0)
    lowest = len(sizes) - 2 if output_only else 0
    for k in range(len(sizes) - 2, lowest - 1, -1):
        inputs, outputs = sizes[k], sizes[k + 1]
        start = end - (inputs + 1) * outputs
        below, above = rows[k, :inputs], gradients[k + 1, : outputs if k < len(sizes) - 2 else wanted]
        if k > lowest:
            vecmat(above, values[WEIGHT, start:], inputs, gradients[k, :inputs])
            _through_activation(gradients[k, :inputs], below, inverse_stds[k])
        if step_factors[k]:
            rule = (f32(delta), f32(decay), f32(step * step_factors[k]), f32(beta))
            down, along = (above, below) if k else (below, above)
            for row in range(len(down)):
                push += _update(values, start + row * len(along), down[row], along, rule)
            if k == len(sizes) - 2:
                rule = (rule[0], rule[1], rule[2] * f32(step_factors[-1]), rule[3])
            push += _update(values, end - outputs, f32(1), above, rule)
        end = start
    return push


@kernel(inline="always")
def _update(values: np.ndarray, first: int, factor: np.float32, x: np.ndarray, rule: tuple) -> np.float32:
    """The paper's rule, for the run of weights from `first` whose gradients are `factor * x`."""
    delta, decay, step, beta = rule
    w, z, v, push = values[WEIGHT], values[TRACE], values[SCALE], f32(0)
    for i in range(len(x)):
        at = np.uint64(first + i)  # Unsigned, so that Numba need not allow for a negative index.
        z[at] = trace = decay * z[at] + (factor * x[i] + f32(TINY))
        size, remembered = abs(delta * trace), beta * v[at]
        v[at] = scale = size if size > remembered else remembered
        move = delta * trace / (scale + f32(EPS))
        w[at] += step * move
        push += abs(move)
    return push


@inner
def _through_activation(gradient: np.ndarray, activation: np.ndarray, inverse_std: np.float32) -> None:
    """From the gradient after LayerNorm and LeakyReLU to the gradient before them, in place."""
    mean = along = f32(0)
    for i in range(len(gradient)):
        along += gradient[i] * activation[i]
        gradient[i] *= f32(1) if activation[i] > 0 else f32(LEAK)
        mean += gradient[i]
    mean, along = mean / f32(len(gradient)), along / f32(len(gradient))
    for i in range(len(gradient)):
        normed = activation[i] * (f32(1) if activation[i] > 0 else f32(1 / LEAK))
        gradient[i] = inverse_std * (gradient[i] - mean - normed * along)


@inner
def _pull(values: np.ndarray, fraction: float) -> None:
    """Move every weight this fraction of the way to its anchor."""
    w, anchor = values[WEIGHT], values[ANCHOR]
    for i in range(len(w)):
        w[i] += f32(fraction) * (anchor[i] - w[i])


@inner
def _feed(network: Network, stats: np.ndarray, obs: np.ndarray) -> bool:
    """Make (obs - mean) / std the network's input. Returns whether that has changed it."""
    x, changed = network.activations[0], False
    for i in range(len(obs)):
        normed = f32(obs[i] - stats[MEAN, i]) / np.sqrt(f32(stats[VAR, i] + EPS))
        changed |= normed != x[i]
        x[i] = normed
    return changed


@inner
def _include(stats: np.ndarray, x: np.ndarray) -> None:
    """Welford's update of a running mean and variance."""
    for i in range(len(x)):
        stats[COUNT, i] += 1
        shift = x[i] - stats[MEAN, i]
        stats[MEAN, i] += shift / stats[COUNT, i]
        stats[VAR, i] += (shift * (x[i] - stats[MEAN, i]) - stats[VAR, i]) / stats[COUNT, i]


@kernel(inline="always")
def _std(head: float, settings: np.void) -> float:
    """In the network's units: the fixed one, or the softplus of the second head."""
    if settings["fixed_std"] > 0:
        return settings["fixed_std"] / settings["action_unit"]
    return max(head, 0.0) + math.log1p(math.exp(-abs(head))) + EPS


@kernel(inline="always")
def _heads(actions: int, settings: np.void) -> int:
    """How many of the actor's outputs are in use."""
    return actions if settings["fixed_std"] > 0 else 2 * actions


@kernel
def bound_act(bound: Any, noisy: bool) -> None:
    act(bound.arguments, noisy)


@kernel
def bound_update(bound: Any, reward: float, terminated: bool, truncated: bool) -> tuple[float, float]:
    return update(bound.arguments, reward, terminated, truncated)


@inner
def act(agent: Agent, noisy: bool) -> None:
    """From the transition's `obs` to its `action`, within the bounds."""
    actor, _, obs_stats, _, _, _, config, bounds, drawn, noises, (obs, action, _), rng = agent
    settings, output = config[0], actor.activations[-1]
    _feed(actor, obs_stats, obs)
    forward(actor, _heads(len(action), settings))
    kept = settings["noise_correlation"]
    for j in range(len(action)):
        if noisy:
            noises[j] = kept * noises[j] + math.sqrt(1 - kept**2) * rng.standard_normal()
        noise = _std(output[len(action) + j], settings) * noises[j] if noisy else 0.0
        drawn[j] = settings["action_unit"] * (output[j] + noise)
        action[j] = np.minimum(np.maximum(drawn[j], bounds[0, j]), bounds[1, j])


@inner
def update(agent: Agent, reward: float, terminated: bool, truncated: bool) -> tuple[float, float]:
    """Learn from one transition. Returns the TD error and the optimizer push; NaN, if it is not finite."""
    actor, critic, obs_stats, reward_stats, discounted, pull_owed, config, bounds, drawn, _, _, _ = agent
    obs, action, next_obs = agent.transition
    settings, count = config[0], len(action)
    if not abs(reward + _sum(obs) + _sum(action) + _sum(next_obs)) < math.inf:  # `FAST` breaks `isfinite`.
        return math.nan, math.nan
    gamma, decay = settings["gamma"], settings["gamma"] * settings["trace_lambda"]
    heads, value, policy = _heads(count, settings), critic.activations[-1], actor.activations[-1]
    if _feed(actor, obs_stats, obs):  # Otherwise the pass that `act` made still holds.
        forward(actor, heads)
    _feed(critic, obs_stats, next_obs)
    forward(critic, 1)
    bootstrap = 0.0 if terminated else gamma * value[0]
    _feed(critic, obs_stats, obs)
    forward(critic, 1)

    discounted[0] = gamma * discounted[0] + reward
    if settings["update_obs_norm"]:
        _include(obs_stats, obs)
    if settings["update_reward_norm"]:
        _include(reward_stats, discounted)
    delta = reward / math.sqrt(reward_stats[VAR, 0] + EPS) + bootstrap - value[0]

    critic.gradients[-1, 0] = 1
    gradient = actor.gradients[-1]  # Of log pi(a|s) + entropy_weight sign(delta) entropy, by the two heads.
    for j in range(count):
        was_clipped = action[j] == min(max(drawn[j], bounds[0, j]), bounds[1, j])
        mean, head = policy[j], policy[count + j]
        std = _std(head, settings)
        score = ((drawn[j] if was_clipped else action[j]) / settings["action_unit"] - mean) / std
        gradient[j] = score / std
        if settings["fixed_std"] == 0:
            by_std = (score**2 - 1 + settings["entropy_weight"] * np.sign(delta)) / std
            gradient[count + j] = by_std * 0.5 * (1 + math.tanh(head / 2))

    beta, output_only = settings["beta"], settings["output_only"] > 0
    push = learn(critic, 1, delta, decay, settings["critic_step"], beta, output_only)
    push += learn(actor, heads, delta, decay, settings["actor_step"], beta, output_only)
    pull_owed[0] += settings["pull"]
    if pull_owed[0] >= LEAST_PULL:
        _pull(actor.values, pull_owed[0])
        _pull(critic.values, pull_owed[0])
        pull_owed[0] = 0
    actor.activations[0, 0] = math.nan  # That pass was made with other weights.
    if terminated or truncated:
        actor.values[TRACE], critic.values[TRACE], discounted[0] = 0, 0, 0
    return delta, push / (weight_count(actor.sizes) + weight_count(critic.sizes))


@inner
def _sum(x: np.ndarray) -> np.float32:
    total = f32(0)
    for i in range(len(x)):
        total += x[i]
    return total


@inner
def weight_count(sizes: np.ndarray) -> int:
    total = 0
    for k in range(len(sizes) - 1):
        total += (sizes[k] + 1) * sizes[k + 1]
    return total
