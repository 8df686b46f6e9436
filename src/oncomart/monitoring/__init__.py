"""Whether the live models still hold: their results on first scores, and drift in their inputs."""
