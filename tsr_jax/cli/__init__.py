"""The `tsr` command: absl flags in, one library call, printing out."""
