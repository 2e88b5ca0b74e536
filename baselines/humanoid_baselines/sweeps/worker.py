"""A local worker process. It reads jobs and writes their steps and outcomes, one line of JSON each."""

import json
import os
import sys
from contextlib import suppress

from humanoid_baselines.sweeps.job import Job, work


def main() -> None:
    """Serve until the sweep closes the pipes, or dies."""
    replies = os.dup(1)
    os.dup2(2, 1)  # What a user's term prints must not pass for a reply.

    def reply(message: object) -> None:
        os.write(replies, f"{json.dumps(message)}\n".encode())

    with suppress(BrokenPipeError):
        for line in sys.stdin:
            reply(work(Job.model_validate_json(line), reply))


if __name__ == "__main__":
    main()
