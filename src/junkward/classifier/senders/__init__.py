"""Sender identities, the user's history with each, and impersonation."""
