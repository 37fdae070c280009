"""One account's sync cycle: observe, reconcile, train, classify and move."""
