"""Names for the contexts of `stream-recall`, which only numbers them."""

from typing import Any

from humanoid_agents.streaming.recall import StreamRecall


class Contexts:
    """Each is named after the condition that was in force when the learner made it."""

    def __init__(self, learner: StreamRecall, names: Any) -> None:
        """`names` come from a file's header, which may have none."""
        self._learner = learner
        self._names = dict(enumerate(map(str, names))) if isinstance(names, list) else {}

    @property
    def names(self) -> list[str]:
        return [self._names.get(k, f"gait {k + 1}") for k in range(self._learner.num_contexts)]

    @property
    def active(self) -> str:
        return self.names[self._learner.context]

    @property
    def is_new(self) -> bool:
        """Whether it has only just begun the active one."""
        return self._learner.context_steps < self._learner.config.recall.young_steps

    def note(self, condition: str) -> None:
        """Call it after each update."""
        if not self._learner.context_steps:
            self._names[self._learner.context] = condition
