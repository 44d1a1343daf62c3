# Dimensions and the threshold from the MUTCD, by way of secondary sources.
name: the USA
centre: [39.0, -98.0]
least_rl: 50 # Required from 35 mph. From 70 mph, 100 is recommended.
lines:
  broken: {dash_m: 3.05, gap_m: 9.14}
  dotted: {dash_m: 0.91, gap_m: 2.74}
  extension: {dash_m: 0.61, gap_m: 1.83} # 2 ft and 6 ft, through a junction.
rules:
  # Any line may follow any other.
  beside_continuous: [broken]
