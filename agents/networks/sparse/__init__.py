"""The sparse machine: a logic machine of breadth 1 that reads only true atoms, and repeats one layer.

`layout` numbers its weights, and `portable` defines what it computes, in plain torch. On the CPU, `kernels` computes
the same on the `graph` of each state, with the vector primitives of `rows`. `network` is what the commands use.
"""
