"""What to trust: the verdict, the checks behind warnings, retention, stability and control limits."""
