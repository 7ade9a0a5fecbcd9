"""A logic machine on a database of any size: it runs on subgraphs around one entity, the root, at a time.

`schema` lists the machine's input predicates, and `graph` indexes a database by them. `nearest`, `routes` and
`conditions` choose the entities of a root's neighbourhood, `mining` finds the conditions, and `subgraphs` makes the
tensors. `training` fits the machine, `stopping` decides when training ends, and `inference` applies the result.
"""
