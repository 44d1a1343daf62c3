# Dimensions from the RMS, by way of secondary sources that are weaker than the other countries'.
# The rules and the threshold are our own choice.
name: Germany
time_zones: [Europe/Berlin]
centre: [50.9, 10.0]
least_rl: 100
lines:
  lane_6_12: {dash_m: 6, gap_m: 12}
  lane_4_8: {dash_m: 4, gap_m: 8}
  lane_3_6: {dash_m: 3, gap_m: 6}
  warning_6_3: {dash_m: 6, gap_m: 3}
  warning_3_1.5: {dash_m: 3, gap_m: 1.5}
  warning_4_2: {dash_m: 4, gap_m: 2}
  junction_6_6: {dash_m: 6, gap_m: 6}
  junction_3_3: {dash_m: 3, gap_m: 3}
  junction_1.5_1.5: {dash_m: 1.5, gap_m: 1.5}
rules:
  # Off the motorway, a warning line comes before a continuous one.
  next:
    lane_4_8: [lane_6_12, lane_3_6, warning_6_3, warning_3_1.5, warning_4_2,
               junction_6_6, junction_3_3, junction_1.5_1.5]
    lane_3_6: [lane_6_12, lane_4_8, warning_6_3, warning_3_1.5, warning_4_2,
               junction_6_6, junction_3_3, junction_1.5_1.5]
  announcers: [warning_6_3, warning_3_1.5, warning_4_2]
  beside_continuous: [lane_6_12, lane_4_8, lane_3_6]
