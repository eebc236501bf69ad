"""The CEO service runs flows. It calls no model and knows nothing about trading.

`state.evolve` and `decide.decide` are the rules, `shell` does the I/O, and `service` wires them.
"""
