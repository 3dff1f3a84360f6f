"""What Baton adds to a prompt in a project with a past, and what a real model makes of it."""
