"""The memory service: what each role believes, who may read and write it, and search.

`access` and `rules` decide, `writer` and `reader` do the I/O, `recorder` writes what no model should have to
remember to, and `service` wires them.
"""
