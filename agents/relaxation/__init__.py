"""Difflog: choosing Datalog rules by giving each a weight and minimising a loss over the weights."""
