"""The fair comparison of classifiers across countries, after Cortés et al., section IV."""
