"""The built-in rewards: pure functions that know nothing of processes or gRPC. `table` lists them."""
