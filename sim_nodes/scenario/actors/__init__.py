"""How each controller takes the targets that actions give it."""
