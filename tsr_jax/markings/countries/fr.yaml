# Dimensions from IISR 7, by way of secondary sources. It has no table of successions:
# the rules are our reading of it.
name: France
time_zones: [Europe/Paris]
centre: [46.8, 2.0]
least_rl: 150 # Paint is certified at class R3.
lines:
  T1: {dash_m: 3, gap_m: 10}
  T'1: {dash_m: 1.5, gap_m: 5}
  T2: {dash_m: 3, gap_m: 3.5}
  T'2: {dash_m: 0.5, gap_m: 0.5}
  T3: {dash_m: 3, gap_m: 1.33}
  T'3: {dash_m: 20, gap_m: 6}
  T4: {dash_m: 39, gap_m: 13}
rules:
  # Centre lines lead to centre lines, and edge lines to edge lines. T3 and T'2 serve both.
  next:
    T1: [T'1, T3, T'2]
    T'1: [T1, T3, T'2]
    T2: [T4, T'3, T3, T'2, LC]
    T'3: [T2, T4, T3, T'2, LC]
    T4: [T2, T'3, T3, T'2, LC]
    T3: [T1, T'1, T2, T'2, LC]
  announcers: [T3]
  announcement_m: 39
  beside_continuous: [T1, T3]
