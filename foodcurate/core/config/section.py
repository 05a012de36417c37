"""The base model for the tables in foodcurate.toml."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """An immutable, strictly typed settings table that rejects unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)
