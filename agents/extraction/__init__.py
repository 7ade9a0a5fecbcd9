"""The search for a short Datalog program that plays as a trained machine does, and its checks."""
