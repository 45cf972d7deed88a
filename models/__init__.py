"""The starter models and the face layout. `training` has the scripts that build them, and is not in the wheel."""
