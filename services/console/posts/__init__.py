"""What the console has told the chairman, and what he said there: the conversation and the notices.

`post` makes a post of a reply or a notice, `placing` says where it shows, `recorder` follows the log, and
`store` keeps them. Nothing that is kept here is ever sent to a model.
"""
