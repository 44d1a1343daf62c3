"""The study of Cortés et al., sections IV and V."""
