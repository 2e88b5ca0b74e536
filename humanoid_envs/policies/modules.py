"""Users' torch modules as policies. The benchmark imports no torch: whoever has a module has done so."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from humanoid_envs.errors import InputError

NOT_ALONE = (
    "A policy returns its action alone, not a tuple. "
    "For an SB3 model, or a module that returns its state, use export_policy."
)


def as_policy(policy: Any) -> Any:
    """A torch module as a function of arrays that acts as its export would. Anything else as it is."""
    torch = sys.modules.get("torch")
    return _Module(policy) if torch and isinstance(policy, torch.nn.Module) else policy


@contextmanager
def evaluating(module: Any) -> Iterator[None]:
    """A torch module in `eval()` mode, with no gradients and in full precision. All is put back afterwards."""
    torch = sys.modules["torch"]
    modes = [(part, part.training) for part in module.modules()]
    # Training may allow bfloat16 or TF32.
    backends = [torch.backends.mkldnn.matmul, torch.backends.cuda.matmul]
    precisions = [backend.fp32_precision for backend in backends]
    try:
        module.eval()
        for backend in backends:
            backend.fp32_precision = "ieee"
        with torch.no_grad():
            yield
    finally:
        for part, training in modes:
            part.training = training
        for backend, precision in zip(backends, precisions, strict=True):
            backend.fp32_precision = precision


class _Module:
    """The mode is set for each call, since a learner may go on training the module between them."""

    def __init__(self, module: Any) -> None:
        self._module = module
        if hasattr(module, "reset"):
            self.reset = module.reset

    def __call__(self, obs: Any) -> np.ndarray:
        torch = sys.modules["torch"]
        device = next(self._module.parameters(), torch.empty(0)).device
        with evaluating(self._module):
            action = self._module(
                torch.utils._pytree.tree_map(lambda part: torch.as_tensor(part, device=device), obs)
            )
        if isinstance(action, tuple):
            raise InputError(NOT_ALONE)
        return action.cpu().numpy()
