"""Fetches what a job needs on the machine that trains it: the embedder's tower, and its tokens."""

from dataclasses import replace
from pathlib import Path

from foodcurate.models.hub import TIMM_PREFIX
from foodcurate.models.model_files import LOCAL_PREFIX
from foodcurate.models.siglip_timm import get_timm_directory
from foodcurate.models.token_cache import cache_tokens
from foodcurate.training.distributed import DistributedContext
from foodcurate.training.job import TrainingJob
from foodcurate.training.loop import train_classifier


def resolve_backbone(job: TrainingJob) -> TrainingJob:
    """Return `job` with a backbone that timm loads on this machine."""
    if not job.head or job.backbone.startswith(TIMM_PREFIX):
        return job
    return replace(job, backbone=f"{LOCAL_PREFIX}{get_timm_directory(job.backbone)}")


def run_training_job(job: TrainingJob, model_directory: Path, context: DistributedContext) -> None:
    """Cache any tokens that this process needs for a project's `job`, and train it into `model_directory`."""
    if job.head and job.token_directory:
        shard_paths = [job.train_paths[index] for index in context.select_shard(len(job.train_paths))]
        reserved_ids = {path.stem for path in job.train_paths + job.val_paths}
        cache_tokens(job.head.embedder, job.token_directory, shard_paths + job.val_paths, reserved_ids)
    train_classifier(resolve_backbone(job), model_directory, context)
