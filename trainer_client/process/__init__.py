"""What a rank and the service both need of their own process: a clock, credentials, variables and batching."""
