"""An operator's corrections to a scan."""
