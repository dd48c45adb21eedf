"""The controller that takes pedestrians and vehicles to a goal round obstacles, whatever the lanes do."""
