"""Talking to a model, by Responses, Chat Completions or Anthropic's Messages. `client.py` is the way in."""
