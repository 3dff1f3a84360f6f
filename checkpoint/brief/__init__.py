"""The brief: what a fresh session is told, and the receipt that checks it."""
