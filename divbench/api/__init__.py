"""What users do with their own data: estimate, bound, select and split."""
