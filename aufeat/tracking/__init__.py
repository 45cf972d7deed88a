"""The pipeline from a media file to stored face tracks and their features."""
