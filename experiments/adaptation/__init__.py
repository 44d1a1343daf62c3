"""Self-learning across countries, on GTSRB, BTSC and TSRD under $TSR_DATA."""
