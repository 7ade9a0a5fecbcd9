"""What every learner shares, without torch: options, the run folder, progress and errors. See docs/runs.md."""
