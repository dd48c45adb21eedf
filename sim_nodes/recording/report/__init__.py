"""The HTML report. docs/report.md describes it. The modules collect and pack a run, and web/ draws it."""
