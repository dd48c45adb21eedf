"""How well the ego drove: measures, and the criteria that turn a success into a failure."""
