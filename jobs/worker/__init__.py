"""What a map or reduce task runs on: the scripts that start it, the base of our MRJobs, and their records."""
