"""Files in and out: their formats and their layout."""
