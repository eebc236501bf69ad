"""The rehearsal model: rules behind the OpenAI protocol, which call real tools and report the results."""
