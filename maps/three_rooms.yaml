# Three rooms in a row. The table stands between the living room's two doors.
version: 1
rooms:
  entry: [[0, 0], [3, 0], [3, 4], [0, 4]]
  living_room: [[3, 0], [9, 0], [9, 5], [3, 5]]
  bedroom: [[9, 0], [13, 0], [13, 5], [9, 5]]
doors:
  - {at: [3, 2], width: 1.1}
  - {at: [9, 3], width: 1.1}
furniture:
  - {name: table, at: [6, 2.5], size: [1.6, 0.9, 0.75]}
  - {name: bed, at: [11.95, 1.6], size: [2.0, 1.6, 0.55]}
