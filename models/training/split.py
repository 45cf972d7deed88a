"""The division of each data set's people into "development" (for fitting and tuning) and "test" (for evaluation)."""

import json
from pathlib import Path

DATA_SPLIT: dict[str, dict[str, list[str]]] = json.loads(
    Path(__file__).with_name("split.json").read_text(encoding="utf-8")
)
