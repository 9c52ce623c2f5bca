"""What the client and the server agree on: specs, items, results, limits and the wire.

The server imports nothing else of `trainer_client`, and nothing here imports the client.
"""
