"""What a person corrected in the workbench."""
