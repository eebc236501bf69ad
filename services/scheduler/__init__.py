"""The scheduler keeps jobs and starts their flows. It does none of their work.

`rules` decides what is due, `specs` reads requests, `store` appends, `runner` starts and follows flows,
`handlers` answers requests, and `service` wires them.
"""
