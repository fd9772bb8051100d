"""Loading plugins, and listing and checking their records."""
