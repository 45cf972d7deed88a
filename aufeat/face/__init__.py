"""Face detection, frame-to-frame tracking and the landmark layout. Only `networks` imports MediaPipe."""
