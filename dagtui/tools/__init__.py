"""The tools that steps call, and the permissions that each call must have."""
