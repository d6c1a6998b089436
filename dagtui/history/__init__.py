"""The event journal on disk, its search and its exports."""
