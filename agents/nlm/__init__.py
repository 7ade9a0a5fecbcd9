"""The Neural Logic Machine (Dong et al., 2019).

`structure` says which units exist and `tuples` how tuples of objects are numbered. `portable` runs the two in torch.
On the CPU, `plan` and `layout` turn them into flat tables, and `engine` runs those on `kernels`, which are sequences of
the loops in `passes` and `views`, written in the primitives of `vectors`. `operators` serves torch's compiler, and
`transforms` serves `torch.func`.
"""

from agents.nlm.machine import LogicMachine

__all__ = ["LogicMachine"]
