"""A rank's half of the embedded sidecar: where it lives, and how it is started. `rewardd.hosting` is the other."""
