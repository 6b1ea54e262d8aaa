"""Networks in optimisation models."""
