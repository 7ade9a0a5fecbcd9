"""What a policy's failures have in common, in the task's own words, and a small one to replay."""
