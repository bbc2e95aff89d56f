"""The JSON API, one module for each noun. A route only translates to the core."""
