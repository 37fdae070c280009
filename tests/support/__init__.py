"""Real servers, a simulated mail client and synthetic mail, for the tests and the benchmarks."""
