"""The legitimacy prior: named signals with fixed weights, which need no training examples."""
