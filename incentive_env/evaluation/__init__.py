"""The harness: the policy interface, the two engines, the audit and reports."""
