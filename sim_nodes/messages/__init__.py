"""The graph and its topics as data, message definitions, and records as CDR bytes."""
