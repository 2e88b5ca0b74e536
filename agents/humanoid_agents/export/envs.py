"""The env that a model was trained on, as a list of layers: its wrappers, outermost first, and then our env."""

import copy
import gc
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import gymnasium as gym

from humanoid_envs.adapters import make_by_id
from humanoid_envs.adapters.shared import TaskAdapter
from humanoid_envs.errors import InputError

# These leave observations and actions as they are. Some write files, so they are not run in the check.
NEUTRAL = {
    *("TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "Autoreset", "RecordEpisodeStatistics"),
    *("NormalizeReward", "TransformReward", "ClipReward", "RecordVideo", "RenderCollection"),
    *("Monitor", "VecMonitor", "VecVideoRecorder", "VecCheckNan", "RslRlVecEnv", "NumpyToTorch"),
    *("HumanRendering", "RunRecorder"),
}
_POOLS = ("DummyVecEnv", "SubprocVecEnv", "SyncVectorEnv", "AsyncVectorEnv")  # Of single envs, all alike.
_LIBRARIES = ("gymnasium.", "stable_baselines3.", "humanoid_envs.", "humanoid_baselines.")


def is_a(thing: Any, *names: str) -> bool:
    """`isinstance` for the classes of libraries that may not be installed."""
    return any(kind.__name__ in names for kind in type(thing).__mro__)


def env_of(model: Any) -> Any:
    """The env of an SB3 model, or of an rsl_rl runner or its actor. None if there is none."""
    if hasattr(model, "get_env"):
        return model.get_env()
    if hasattr(model, "obs_groups"):  # An actor does not know its runner, and so its wrappers.
        runners = (one for one in gc.get_objects() if type(one).__name__.endswith("Runner"))
        owners = (one for one in runners if _is_runner(one) and one.alg.get_policy() is model)
        model = next(owners, None)
    return model.env if _is_runner(model) else None


def _is_runner(thing: Any) -> bool:
    return hasattr(thing, "get_inference_policy") and hasattr(thing, "alg")


def resolve(own: Any, given: Any, options: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """The layers to export, and the description for the file, from the model's own env and the one named."""
    if options and not isinstance(given, str):
        raise InputError(
            f"The option {next(iter(options))!r} goes with an env id. An env has its own options."
        )
    if own is None and given is None:
        raise InputError(
            "This model has no env: call export_policy(model, env, path), with an env or its id."
        )
    named = None if given is None or isinstance(given, str) else _layers(given)
    try:
        layers = None if own is None else _layers(own, named)
    except InputError:
        if named is None or is_a(own, "VecEnvWrapper", *_POOLS):
            raise
        layers = None  # An adapter of the user's own, for which the env that they gave stands in.
    if isinstance(given, str):
        if layers and not options and given.rpartition(":")[2] == layers[-1].env_id:
            return layers, layers[-1].describe()
        named = _layers(make_by_id(gym.make, given, **options))
    if not layers or not named:
        layers = layers or named or []
        return layers, layers[-1].describe()
    trained, description = layers[-1].describe(), named[-1].describe()
    description |= {key: trained[key] for key in trained.keys() & {"commands"}}
    for key in sorted((trained.keys() | description.keys()) - {"env_id"}):
        if trained.get(key) != description.get(key):
            raise InputError(
                f"The model's own env, {trained['env_id']}, differs in {key} from the {description['env_id']} "
                "that you gave. Call export_policy(model, path) to use its own."
            )
    return (named if wrappers(named) and not wrappers(layers) else layers), description


def wrappers(layers: list[Any]) -> list[Any]:
    """Those of the layers that may change observations or actions."""
    return [layer for layer in layers[:-1] if not is_a(layer, "SB3VecEnv", "SameStep", *_POOLS)]


def _layers(env: Any, stand_in: list[Any] | None = None) -> list[Any]:
    if isinstance(env, TaskAdapter):
        return [env]
    if is_a(env, "SubprocVecEnv", "AsyncVectorEnv"):
        return [env, *_in_worker(env, stand_in)]
    parts = getattr(env, "__dict__", {})
    inner = parts["envs"][0] if is_a(env, *_POOLS) else parts.get("venv", parts.get("env"))
    if inner is None:
        raise InputError(
            f"A {type(env).__name__} is none of our envs, nor a wrapper that can be read. "
            "Give export_policy one of ours, with the wrappers that the model was trained behind."
        )
    neutral = type(env).__name__ in NEUTRAL and type(env).__module__.startswith(_LIBRARIES)
    return ([] if neutral else [env]) + _layers(inner, stand_in)


def _in_worker(pool: Any, stand_in: list[Any] | None) -> list[Any]:
    """Of the wrappers in another process only the names can be had, since most cannot be pickled."""
    if stand_in and isinstance(stand_in[0], gym.Env) and wrappers(stand_in):
        return stand_in
    call = pool.env_method if is_a(pool, "SubprocVecEnv") else pool.call
    *names, _ = re.findall(r"<(\w+)(?=<| instance)", call("__str__")[0])
    for name in names:
        if name not in NEUTRAL:
            raise InputError(
                f"The wrapper {name} is in another process, where it cannot be read. "
                "Give export_policy one env with the same wrappers, in place of the id."
            )
    return _layers(pool.get_attr("unwrapped")[0])


def replicate(layers: list[Any]) -> list[Any]:
    """A copy of the layers, to step while the user's env stays as it is."""
    layer, *inner = layers
    if not inner:
        native = copy.deepcopy(layer)
        native.render_mode = None
        return [native]
    if is_a(layer, *_POOLS):
        members = [replicate(inner) for _ in range(layer.num_envs)]
        makers: Any = [lambda env=member[0]: env for member in members]
        if isinstance(layer, gym.vector.VectorEnv):
            return [
                gym.vector.SyncVectorEnv(makers, autoreset_mode=layer.metadata["autoreset_mode"]),
                *members[0],
            ]
        from stable_baselines3.common.vec_env import DummyVecEnv

        return [DummyVecEnv(makers), *members[0]]
    copies = replicate(inner)
    return [copy_wrapper(layer, copies[0], {id(a): b for a, b in zip(inner, copies, strict=True)}), *copies]


def copy_wrapper(wrapper: Any, env: Any, copied: Mapping[int, Any]) -> Any:
    """A wrapper with its own state, around `env`. `copied` is a memo, as of `copy.deepcopy`."""
    clone = object.__new__(type(wrapper))
    memo = {**copied, id(wrapper): clone}
    for name, value in vars(wrapper).items():
        vars(clone)[name] = env if name in ("env", "venv") else value
        if name not in ("env", "venv"):
            with suppress(TypeError, RuntimeError):  # Such as an open file, which the two then share.
                vars(clone)[name] = copy.deepcopy(value, memo)
    if hasattr(clone, "update_running_mean"):
        clone.update_running_mean = False
    if is_a(clone, "VecNormalize"):
        clone.training = False
    return clone
