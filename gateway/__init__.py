"""HTTP in and out: routes, dialects, providers, the command line and the dashboard."""
