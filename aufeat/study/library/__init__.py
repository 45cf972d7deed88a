"""The study's media files, their faces and people, the coders' names, and the coding scheme."""
