"""The `sim-nodes` command. Each subcommand has a module, whose `add_to` adds it to the parser."""
