"""A local web interface to review and search what junkward did, and to change its settings."""
