"""Values and rules: labels, decisions, message states, events and transitions. No I/O, no numpy."""
