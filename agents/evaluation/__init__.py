"""Scoring a policy on fresh instances, and solving the user's own."""
