"""The 3D view. A run only spools its frames (`feed`). Another process draws them with Rerun (`process`)."""
