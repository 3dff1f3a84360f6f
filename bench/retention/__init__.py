"""What a long chat keeps: delivery, capture, use and cost, for Baton and for what clients do without it."""
