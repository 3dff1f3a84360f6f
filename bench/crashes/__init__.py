"""What survives when the gateway is killed, or when one of its file or database operations fails."""
