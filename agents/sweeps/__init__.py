"""Many runs at once: a plan of trials, workers that run them, a CSV of results and its table."""
