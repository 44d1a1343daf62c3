# Dimensions from the TSRGD, by way of secondary sources.
# The rules and the threshold are our own choice.
name: the UK
time_zones: [Europe/London]
centre: [52.5, -1.5]
least_rl: 100
lines:
  centre_2_4: {dash_m: 2, gap_m: 4}
  centre_3_6: {dash_m: 3, gap_m: 6}
  lane_1_5: {dash_m: 1, gap_m: 5}
  lane_2_7: {dash_m: 2, gap_m: 7}
  warning_4_2: {dash_m: 4, gap_m: 2}
  warning_6_3: {dash_m: 6, gap_m: 3}
  lay_by_1_1: {dash_m: 1, gap_m: 1}
rules:
  # A centre line becomes a warning line before it becomes continuous.
  next:
    centre_2_4: [centre_3_6, lane_1_5, lane_2_7, warning_4_2, warning_6_3]
    centre_3_6: [centre_2_4, lane_1_5, lane_2_7, warning_4_2, warning_6_3]
  announcers: [warning_4_2, warning_6_3]
  beside_continuous: [lane_1_5, centre_2_4]
