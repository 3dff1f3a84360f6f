"""What a gateway adds to a request: Baton beside a bare pass-through, LiteLLM and Portkey."""
