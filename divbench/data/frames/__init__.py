"""From frames and sheets to typed samples: what kind each column is, and which are features."""
