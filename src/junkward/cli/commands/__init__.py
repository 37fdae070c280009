"""Each module is imported only when one of its commands runs, which keeps start-up short."""
