"""A Datalog program as a policy."""
