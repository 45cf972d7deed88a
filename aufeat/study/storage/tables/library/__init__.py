"""Tables of media files, faces, people and codes."""
