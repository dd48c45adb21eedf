"""The HTML report. docs/reference/files.md describes it. The modules collect and pack a run, and web/ draws it."""
