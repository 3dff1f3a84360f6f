"""Finding what was said: by its words, by its meaning, and by a model's quote of it. Search only ranks."""
