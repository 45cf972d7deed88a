"""Discovery, decoding and transcoding of videos, image sequences and images."""
