"""Scripts that build the starter model and the face layout. They run from a checkout, and are not in the wheel."""
