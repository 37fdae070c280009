"""The long-running process: a supervisor, and a worker thread for each account."""
