"""The chairman's side of a conversation, the same in Discord and in the terminal.

`commands` reads his words, `interpret` finds their target, `perform` acts, and `replies` brings results back.
The rules for what a decision or a stop is about are pure, in `decisions` and `stopping`.
Only words that are no command reach a model, so stopping and deciding work when no model does.
"""
