"""Runners that combine other rewards: `route`, `gate`, and in `chains` the sum and the fallback."""
