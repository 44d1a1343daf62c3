"""From a mask of paint to typed segments: components, strands, then types."""
