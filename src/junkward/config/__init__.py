"""Typed settings, their file, credentials, provider presets and server discovery."""
