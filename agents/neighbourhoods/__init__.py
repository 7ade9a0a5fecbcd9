"""A logic machine on a database of any size: it sees one entity and its surroundings at a time.

`schema` says what the machine reads, and `graph` holds a database in those terms. `nearest` and `routes` say which
entities to show with a centre, and `pages` deals them out and makes the tensors. `training` learns, until `stopping`
says enough; `inference` applies the result.
"""
