"""Background traffic: cars and pedestrians that no scenario directs."""
