"""A remedy for any objective: blank the parts of the observations on which actions have no bearing.

`groups` splits an observation's values into parts that vary apart, `relevance` tests each part,
`following` spares those that the relevant ones move, and `eraser` blanks the rest.
"""
