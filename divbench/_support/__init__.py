"""Small helpers that every layer uses. None knows about tables or estimators."""
