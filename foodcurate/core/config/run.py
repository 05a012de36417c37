"""Settings for `foodcurate run`."""

from typing import Literal

from pydantic import Field

from foodcurate.core.config.section import Section

# The settings that execute a command, or write outside the project. Only the user's own edit sets them.
LOCAL_SETTINGS = ("retrain_command", "backup", "on_finish", "on_failure")
MAX_HOURS = 24 * 366


class RunSettings(Section):
    """`[run]`: the steps of one pass, its schedule and its hooks."""

    sources: Literal["auto"] | list[str] = Field(
        default="auto", description='auto for those that are set up above, or a list: ["recipes", "commons"]'
    )
    budget: int = Field(default=500, ge=1, description="Most new photos from each source in one pass")
    every_hours: float = Field(
        default=24, gt=0, le=MAX_HOURS, description="Pause between the passes of `run --watch`"
    )
    recheck_days: float = Field(
        default=30, ge=0, le=10_000, description="Revisit an exported photo's source after this many days"
    )
    recheck_limit: int = Field(
        default=500, ge=0, description="Most sources to revisit in one pass; 0 for none"
    )
    retrain: bool = Field(default=True, description="Retrain once there are train.every_labels new labels")
    retrain_command: str = Field(default="", description="Trains the packed job $FOODCURATE_JOB elsewhere")
    export: bool = Field(default=True, description="Write each new version to exports/")
    backup: str = Field(default="", description="A directory to back up to, best on another disk")
    on_finish: str = Field(default="", description="Shell command that gets a finished pass's JSON as input")
    on_failure: str = Field(default="", description="The same, if a source or a step failed")
    timeout_hours: float = Field(
        default=12, gt=0, le=MAX_HOURS, description="Each of these commands is stopped after this long"
    )
