# Hardly a right angle: slanted walls, doors in them, and furniture set askew.
version: 1
rooms:
  entry: [[0, 1], [3, 0], [4, 4], [0.5, 4.5]]
  living_room: [[3, 0], [8, -1], [10, 3], [7.5, 6], [4, 4]]
  kitchen: [[8, -1], [12, -1.5], [13.5, 2], [10, 3]]
  bedroom: [[4, 4], [7.5, 6], [5.5, 9.5], [2, 7.5]]
doors:
  - {at: [3.5, 2], width: 1.0}
  - {at: [9, 1], width: 1.0}
  - {at: [6.45, 5.4], width: 0.9}
furniture:
  - {name: table, at: [6.4, 2.2], size: [1.6, 0.9, 0.75], yaw: 30}
  - {name: sofa, at: [5.6, 0], size: [2.2, 0.9, 0.8], yaw: -11.3}
  - {name: counter, at: [12.43, 0.39], size: [2.8, 0.6, 0.9], yaw: 66.8}
  - {name: bed, at: [3.67, 7.23], size: [1.6, 2.0, 0.55], yaw: 29.7}
