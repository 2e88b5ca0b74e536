"""A sweep's local worker process."""

from humanoid_baselines.sweeps.job import Job, work
from humanoid_baselines.workers import serve

if __name__ == "__main__":
    serve(lambda job, progress: work(Job.model_validate(job), progress), saves_work=True)
