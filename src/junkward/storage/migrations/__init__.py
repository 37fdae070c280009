"""One module per store format, each with a function that upgrades the previous format."""
