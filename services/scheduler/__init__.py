"""The scheduler keeps jobs and starts their flows. It does none of their work.

`rules` decides what is due, `specs` reads requests, `book` appends, `runner` starts and follows flows,
`desk` answers requests, and `service` wires them.
"""
