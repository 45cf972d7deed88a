"""The codec of model ids, as stored in `labels.model`, `seen_models`, `adoptions` and `thresholds`.

| Model id     | Meaning                                                  |
|--------------|----------------------------------------------------------|
| 1 and above  | a retrained or imported model: its row in `models`       |
| 0            | starter version 1                                        |
| -1 to -50    | an external tool: see EXTERNAL_TOOL_MODEL_IDS            |
| -52 to -100  | a later starter: -50 minus its version                   |
| below -100   | a colour model: -100 minus its row id in `colour_model`  |

These ranges are a stored format. No other module interprets them.
"""

from enum import Enum, auto

from aufeat.formats.predictions import facereader, openface, pyfeat
from aufeat.learn.linear_model import FIRST_STARTER_VERSION

FIRST_STARTER_MODEL_ID = 0
EXTERNAL_TOOL_MODEL_IDS = {openface.TOOL_NAME: -1, pyfeat.TOOL_NAME: -2, facereader.TOOL_NAME: -3}
_STARTER_ID_ORIGIN = -50
_COLOUR_MODEL_ID_ORIGIN = -100


class ModelOrigin(Enum):
    STORED = auto()
    STARTER = auto()
    EXTERNAL_TOOL = auto()
    COLOUR_MODEL = auto()


def decode_model_origin(model_id: int) -> ModelOrigin:
    if model_id > 0:
        return ModelOrigin.STORED
    if model_id < _COLOUR_MODEL_ID_ORIGIN:
        return ModelOrigin.COLOUR_MODEL
    if model_id == FIRST_STARTER_MODEL_ID or model_id < _STARTER_ID_ORIGIN - FIRST_STARTER_VERSION:
        return ModelOrigin.STARTER
    return ModelOrigin.EXTERNAL_TOOL


def is_starter_id(model_id: int) -> bool:
    return decode_model_origin(model_id) is ModelOrigin.STARTER


def encode_starter_id(version: int) -> int:
    return FIRST_STARTER_MODEL_ID if version == FIRST_STARTER_VERSION else _STARTER_ID_ORIGIN - version


def decode_starter_version(model_id: int) -> int:
    """Return the version of the starter `model_id`. Raise ValueError if it is not a starter's id."""
    if not is_starter_id(model_id):
        raise ValueError(f"model_id {model_id} is not the id of a starter.")
    return FIRST_STARTER_VERSION if model_id == FIRST_STARTER_MODEL_ID else _STARTER_ID_ORIGIN - model_id


def encode_colour_model_id(row_id: int) -> int:
    """Return the model id of the colour model whose id in the `colour_model` table is `row_id`."""
    return _COLOUR_MODEL_ID_ORIGIN - row_id
