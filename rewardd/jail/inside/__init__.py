"""What runs in the fork server. Every module that it loads makes each fork slower, so these import little."""
