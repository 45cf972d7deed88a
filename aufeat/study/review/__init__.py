"""The data behind the two coding screens: Review, for one face in any file, and Stills, for a grid of images."""
