"""The gate that every write passes: policy, approval, commands, stopping and the audit log."""
