"""The `dagtui` command and its subcommands."""
