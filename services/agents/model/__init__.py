"""Talking to a model, by Responses or by Chat Completions."""
