"""The service: it takes calls over gRPC and HTTP, and has the sandbox score them. It never parses a completion."""
