"""Tables, figures and notes of fitted models."""
