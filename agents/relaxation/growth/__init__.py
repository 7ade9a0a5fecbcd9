"""Growing long candidate rules from the examples, where there would be too many to enumerate.

Once its head variables have values, a rule's body falls into components that share no other variable. Components are
grown an atom at a time, and a rule covers the examples that all of its components cover.
"""
