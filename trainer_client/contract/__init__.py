"""What the client and the server agree on: specs, items, results, limits and the wire.

Nothing here imports the rest of the client.
"""
