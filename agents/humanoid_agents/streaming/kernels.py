"""The compiled step of the streaming actor-critic (Elsayed, Lupu, Vasan and Mahmood, arXiv 2410.14606, v3).

A network is one float32 array of shape (4, weights), with the rows named below. Along a row, each layer's
matrix (outputs x inputs) is followed by its bias. Hidden layers are linear, LayerNorm, LeakyReLU.
A normaliser is one float64 array of shape (3, size).
"""

import math

import numpy as np

from humanoid_envs.kernels import kernel

WEIGHT, TRACE, SCALE, ANCHOR = range(4)  # w, z and v of the paper, and the weights that `pull` leads back to.
MEAN, VAR, COUNT = range(3)
LEAK = 0.01
NORM_EPS = 1e-5
EPS = 1e-8
TINY = 1e-20  # Smaller traces become 0: denormal numbers are a hundred times slower.
FAST = {"reassoc", "contract", "arcp", "nsz"}  # Lets sums be vectorised, and keeps NaN meaningful.
f32 = np.float32


@kernel(fastmath=FAST, error_model="numpy")
def forward(network: np.ndarray, sizes: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Row k holds the input of layer k and, in its last column, the 1/std of the LayerNorm that made it.

    The last row holds the network's output.
    """
    rows = np.zeros((len(sizes), sizes.max() + 1), f32)
    rows[0, : len(x)] = x
    start = 0
    for k in range(len(sizes) - 1):
        inputs, outputs, bias = sizes[k], sizes[k + 1], start + sizes[k] * sizes[k + 1]
        below, above = rows[k, :inputs], rows[k + 1, :outputs]
        for j in range(outputs):
            weights = network[WEIGHT, start + j * inputs : start + (j + 1) * inputs]
            total = network[WEIGHT, bias + j]
            for i in range(inputs):
                total += weights[i] * below[i]
            above[j] = total
        start = bias + outputs
        if k < len(sizes) - 2:
            mean, var = f32(0), f32(0)
            for j in range(outputs):
                mean += above[j] / f32(outputs)
            for j in range(outputs):
                var += (above[j] - mean) * (above[j] - mean) / f32(outputs)
            rows[k + 1, -1] = inverse_std = f32(1 / math.sqrt(var + NORM_EPS))
            for j in range(outputs):
                normed = (above[j] - mean) * inverse_std
                above[j] = max(normed, f32(LEAK) * normed)
    return rows


@kernel(fastmath=FAST, error_model="numpy")
def learn(
    network: np.ndarray,
    sizes: np.ndarray,
    rows: np.ndarray,
    slope: np.ndarray,
    delta: float,
    decay: float,
    step: float,
    beta: float,
    pull: float,
) -> np.float32:
    """Backward pass, trace and update in one sweep. Returns the sum over weights of |delta z| / v.

    `rows` is from `forward`, and `slope` the gradient of the objective by the network's output.
    """
    rule = (f32(delta), f32(decay), f32(step), f32(beta), f32(pull))
    end, push = network.shape[1], f32(0)
    for k in range(len(sizes) - 2, -1, -1):
        inputs, outputs = sizes[k], sizes[k + 1]
        start = end - (inputs + 1) * outputs
        below, slope_below = rows[k, :inputs], np.zeros(inputs, f32)
        for j in range(outputs):
            first = start + j * inputs
            if k > 0:
                weights = network[WEIGHT, first : first + inputs]
                for i in range(inputs):
                    slope_below[i] += slope[j] * weights[i]
            push += _update(network, first, slope[j], below, rule)
        push += _update(network, end - outputs, f32(1), slope, rule)
        slope, end = _through_activation(slope_below, below, rows[k, -1]), start
    return push


@kernel(fastmath=FAST, error_model="numpy", inline="always")
def _update(
    network: np.ndarray, first: int, factor: np.float32, values: np.ndarray, rule: tuple
) -> np.float32:
    """The paper's rule, for the run of weights from `first` whose gradients are `factor * values`."""
    delta, decay, step, beta, pull = rule
    last, push = first + len(values), f32(0)
    w, z = network[WEIGHT, first:last], network[TRACE, first:last]
    v, anchor = network[SCALE, first:last], network[ANCHOR, first:last]
    for i in range(len(values)):
        trace = decay * z[i] + factor * values[i]
        z[i] = trace = trace if abs(trace) > f32(TINY) else f32(0)
        v[i] = scale = max(beta * v[i], abs(delta * trace), f32(TINY))
        move = delta * trace / (scale + f32(EPS))
        w[i] += step * move + pull * (anchor[i] - w[i])
        push += abs(move)
    return push


@kernel(fastmath=FAST, error_model="numpy")
def _through_activation(slope: np.ndarray, activation: np.ndarray, inverse_std: float) -> np.ndarray:
    """The gradient before LayerNorm and LeakyReLU, from the gradient after them."""
    size, mean, along = f32(len(slope)), f32(0), f32(0)
    for i in range(len(slope)):
        along += slope[i] * activation[i] / size
        slope[i] *= f32(1) if activation[i] > 0 else f32(LEAK)
        mean += slope[i] / size
    for i in range(len(slope)):
        normed = activation[i] if activation[i] > 0 else activation[i] / f32(LEAK)
        slope[i] = inverse_std * (slope[i] - mean - normed * along)
    return slope


@kernel
def normalize(stats: np.ndarray, x: np.ndarray) -> np.ndarray:
    """(x - mean) / std, as float32."""
    normed = np.empty(len(x), f32)
    for i in range(len(x)):
        normed[i] = (x[i] - stats[MEAN, i]) / math.sqrt(stats[VAR, i] + EPS)
    return normed


@kernel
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


@kernel
def act(
    actor: np.ndarray,
    sizes: np.ndarray,
    obs_stats: np.ndarray,
    config: np.ndarray,
    bounds: np.ndarray,
    obs: np.ndarray,
    noise: np.ndarray,
    drawn: np.ndarray,
) -> np.ndarray:
    """The action for standard normal `noise`, clipped to `bounds`. `drawn` receives it unclipped."""
    output, action = forward(actor, sizes, normalize(obs_stats, obs))[-1], np.empty(len(noise), f32)
    for j in range(len(noise)):
        drawn[j] = config[0]["action_unit"] * (output[j] + _std(output[len(noise) + j], config[0]) * noise[j])
        action[j] = np.minimum(np.maximum(drawn[j], bounds[0, j]), bounds[1, j])
    return action


@kernel
def update(
    actor: np.ndarray,
    actor_sizes: np.ndarray,
    critic: np.ndarray,
    critic_sizes: np.ndarray,
    obs_stats: np.ndarray,
    reward_stats: np.ndarray,
    discounted: np.ndarray,
    config: np.ndarray,
    bounds: np.ndarray,
    drawn: np.ndarray,
    obs: np.ndarray,
    action: np.ndarray,
    reward: float,
    next_obs: np.ndarray,
    terminated: bool,
    truncated: bool,
) -> tuple[float, float]:
    """Learn from one transition. Returns the TD error and the optimizer push; NaN, if it is not finite."""
    settings, count = config[0], len(action)
    if not math.isfinite(reward + obs.sum() + action.sum() + next_obs.sum()):
        return math.nan, math.nan
    gamma, decay = settings["gamma"], settings["gamma"] * settings["trace_lambda"]
    x, next_x = normalize(obs_stats, obs), normalize(obs_stats, next_obs)
    discounted[0] = gamma * discounted[0] + reward
    if settings["update_obs_norm"]:
        _include(obs_stats, obs)
    if settings["update_reward_norm"]:
        _include(reward_stats, discounted)

    values, policy = forward(critic, critic_sizes, x), forward(actor, actor_sizes, x)
    bootstrap = 0.0 if terminated else gamma * forward(critic, critic_sizes, next_x)[-1, 0]
    delta = reward / math.sqrt(reward_stats[VAR, 0] + EPS) + bootstrap - values[-1, 0]

    slope = np.zeros(2 * count, f32)  # Of log pi(a|s) + entropy_weight sign(delta) entropy, by the two heads.
    for j in range(count):
        was_clipped = action[j] == min(max(drawn[j], bounds[0, j]), bounds[1, j])
        mean, head = policy[-1, j], policy[-1, count + j]
        std = _std(head, settings)
        score = ((drawn[j] if was_clipped else action[j]) / settings["action_unit"] - mean) / std
        slope[j] = score / std
        if settings["fixed_std"] == 0:
            by_std = (score**2 - 1 + settings["entropy_weight"] * np.sign(delta)) / std
            slope[count + j] = by_std * 0.5 * (1 + math.tanh(head / 2))

    beta, pull = settings["beta"], settings["pull"]
    push = learn(
        critic, critic_sizes, values, np.ones(1, f32), delta, decay, settings["critic_step"], beta, pull
    )
    push += learn(actor, actor_sizes, policy, slope, delta, decay, settings["actor_step"], beta, pull)
    if terminated or truncated:
        actor[TRACE], critic[TRACE], discounted[0] = 0, 0, 0
    return delta, push / (actor.shape[1] + critic.shape[1])
