"""What to trust: retention, stability, control limits, adequacy and numerical health."""
