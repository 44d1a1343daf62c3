"""What an operator has put right in a scan."""
