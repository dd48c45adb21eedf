"""The built-in driver, which moves the ego through its vehicle model."""
