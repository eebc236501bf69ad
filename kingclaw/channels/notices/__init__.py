"""What the chairman is told, in what words and for which place, in no particular medium.

`events.notices_of` turns an event into the values of `kinds`. A medium only lays them out and delivers them.
`cards` makes those that change with their matter; the other modules those that are said once.
"""
