"""The agents service: one durable loop that serves every role.

`state` and `turns` are the rules, `runner` and `worker` do the I/O, and `service` wires them.
"""
