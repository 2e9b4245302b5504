"""A later wave's answers in a fitted model's terms."""
