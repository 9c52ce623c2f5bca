"""Runners that combine other rewards: `route`, and in `chains` the sum, the fallback and the gate."""
