"""A user's terms, envs and algorithms in training."""

import json
import sys
from pathlib import Path

import gymnasium as gym
import pytest

from humanoid_baselines.reports.curves import read_log
from humanoid_baselines.training.inputs import anchored, find_inputs
from humanoid_envs import load_weights

TINY = """num_envs = 2
steps = 8
threads = 1
ppo = { horizon = 4, epochs = 1, minibatches = 1, actor_layers = [8], critic_layers = [8] }
"""
RESUME = ("train", "r.toml", "--out", "a", "--resume", "--steps", 16)


@pytest.fixture(autouse=True)
def forget_the_users_code():
    ids = set(gym.registry)
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] == "lab"]:
        del sys.modules[name]
    for name in gym.registry.keys() - ids:
        del gym.registry[name]


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def check_resumes_bit_identically(humanoid):
    whole = ("train", "r.toml", "--out", "b", "--steps", 16)
    for words in (("train", "r.toml", "--out", "a"), whole, RESUME):
        status, _, error = humanoid(*words)
        assert status == 0, error
    a, b = load_weights("a"), load_weights("b")
    assert a and all((a[name] == b[name]).all() for name in b)


def test_edited_term_import_or_data_is_refused_by_name(humanoid, refused):
    files = {
        "lab/__init__.py": "",
        "lab/terms.py": "def f(state, table):\n    from .maths import ONE\n    return ONE * state.foot_height[:, 0]\n",
        "lab/maths.py": "import numpy\nONE = 1\n",
        "table.npy": "1",
    }
    write(files | {"r.toml": TINY + '[env.rewards.own]\nfunction = "lab.terms:f"\ntable = "table.npy"\n'})
    assert humanoid("train", "r.toml", "--out", "a")[0] == 0
    for name, text in files.items():
        write({name: text + "\nONE = 2\n"})
        assert f"{name} has changed" in refused(*RESUME)
        write({name: text})
    assert humanoid(*RESUME)[0] == 0


def test_term_that_fails_at_the_start_may_be_put_right(humanoid, refused):
    term = "def f(state):\n    return state.foot_height[:, 7]\n"
    write({"t.py": term, "r.toml": TINY + '[env.rewards.own]\nfunction = "t.py:f"\n'})
    assert "line 2" in refused("train", "r.toml", "--out", "a")
    write({"t.py": term.replace("7", "0")})
    assert humanoid(*RESUME)[0] == 0


def test_term_with_global_random_numbers_and_an_infinite_setting_resumes_bit_identically(humanoid):
    term = "import random, numpy as np\ndef f(state, top):\n    return np.random.randn(2) + min(top, random.gauss())\n"
    write({"t.py": term, "r.toml": TINY + '[env.rewards.own]\nfunction = "t.py:f"\ntop = inf\n'})
    check_resumes_bit_identically(humanoid)


def test_paths_are_found_and_anchored_in_every_table_and_list(humanoid):
    names = ("e.py", "c.toml", "r.xml", "parts/foot.stl", "h.yaml", "map.yaml", "my map.pgm")
    write({f"s/{name}": "" for name in names})
    write({"s/r.xml": '<compiler meshdir="parts"/><mesh file="foot.stl"/>'})
    write({"s/h.yaml": "ros_map: map.yaml", "s/map.yaml": "image: my map.pgm # Saved."})
    env = {"robot": "r.xml", "house": "h.yaml", "schedule": [[{"function": "e.py:wind"}, 5], ["ice", 5]]}
    folder = Path("s").resolve()
    settings = anchored({"env_id": "e.py:Mine-v0", "env": env}, folder)
    assert settings["env_id"] == f"{folder}/e.py:Mine-v0"
    assert settings["env"]["schedule"] == [[{"function": f"{folder}/e.py:wind"}, 5], ["ice", 5]]
    text = anchored({"schedule": "ice:5,e.py:wind:5,c.toml:9"}, folder)
    assert text == {"schedule": f"ice:5,{folder}/e.py:wind:5,{folder}/c.toml:9"}
    assert {file.path for file in find_inputs(settings | text).values()} == {folder / name for name in names}


ENVS = """import gymnasium as gym, numpy as np
from gymnasium.wrappers import TransformObservation, TransformReward

def h1():
    clock = {"function": lambda state: np.ones(1), "weight": 1e6, "schedule": [[0, 0], [100, 1]]}
    return gym.make("H1Velocity-v0", rewards={"clock": clock})

gym.register("Doubled-v0", lambda: TransformObservation(h1(), lambda obs: 2 * obs, None))
gym.register("Paid-v0", lambda: TransformReward(h1(), lambda reward: 2 * reward))
"""


def test_policy_of_a_wrapped_env_is_scored_only_if_it_saw_the_envs_own_observations(humanoid, refused):
    write({"s/envs.py": ENVS, "s/r.toml": 'env_id = "envs.py:Paid-v0"\n' + TINY})
    assert humanoid("train", "s/r.toml", "--out", "paid")[0] == 0
    assert humanoid("train", "s/r.toml", "--out", "paid", "--resume", "--steps", 16)[0] == 0
    first, second = read_log(Path("paid/progress.csv"))["reward"]
    assert second - first == pytest.approx(2 * 1e6 * 0.02 * 4 / 100, rel=0.01)  # The schedule went on.
    assert humanoid("evaluate", "velocity", "paid", "--episodes", 1, "--json")[0] == 0
    assert humanoid("train", "s/r.toml", "--env-id", "s/envs.py:Doubled-v0", "--out", "doubled")[0] == 0
    assert "wrapped in TransformObservation" in refused("evaluate", "velocity", "doubled")


TRAINER = """import numpy as np, torch

class Mine:
    def __init__(self, envs, seed, rate=0.1):
        self.envs, self.rate, self.policy = envs, rate, torch.nn.Linear(69, 19).requires_grad_(False)
        self.obs = envs.reset(seed=seed)[0]
    def iterate(self, fraction):
        for _ in range(4):
            self.obs, reward, *_ = self.envs.step(self.policy(torch.tensor(self.obs)).numpy())
            self.policy.bias += self.rate * reward.sum() * torch.randn(19)
        return {"rate": self.rate}
    def get_state(self):
        return {"obs": self.obs}
    def set_state(self, state):
        self.obs = state["obs"]
    def export(self, path, metadata):
        path.write_text(metadata["env_id"])
"""
OWN = 'algorithm = "mine.py:Mine"\n' + TINY


def test_own_algorithm_is_logged_and_resumes_bit_identically(humanoid):
    write({"mine.py": TRAINER, "r.toml": OWN + "settings.rate = 0.5\nenv.max_episode_steps = 3\n"})
    check_resumes_bit_identically(humanoid)
    log = read_log(Path("a/progress.csv"))
    columns = [log[name].tolist() for name in ("steps", "rate", "episodes", "episode_length")]
    assert columns == [[8, 16], [0.5, 0.5], [2, 2], [3, 3]]
    assert json.loads(Path("a/run.json").read_text())["finished"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("rate=0.1", "rates=0.1", "Did you mean 'rates'"),
        ("envs, seed, rate=0.1", "envs", "callable as (envs, seed, **settings)"),
        ("def set_state", "def restore", "has no set_state"),
        ("range(4)", "range(0)", "must step the envs"),
        ('{"rate": self.rate}', '"fine"', "dict of numbers"),
        ('{"obs": self.obs}', '{"obs": {}}', "state 'obs' must be"),
        ("randn(19)", "randn(5)", "mine.py, line 10"),
    ],
)
def test_breach_of_the_trainers_contract_is_one_line_at_the_start(refused, old, new, cause):
    write({"mine.py": TRAINER.replace(old, new), "r.toml": OWN + "settings.rate = 0.5\n"})
    assert cause in refused("train", "r.toml", "--steps", 10**9, "--checkpoint-seconds", 1000)
