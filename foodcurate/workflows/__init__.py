"""Jobs that run several stages. The CLI, the app and `Project` all call these."""
