"""Baton's tools: their definitions, the checks on a call, and the loop that asks a model for calls."""
