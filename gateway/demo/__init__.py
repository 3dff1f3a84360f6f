"""`baton demo`: a scripted client and a scripted model, with the real gateway between them."""
