version: 1
rooms:
  hall: [[0, 0], [2, 0], [2, 5], [0, 5]]
  Music room: [[2, 0], [7, 0], [7, 3], [5, 5], [2, 5]]
doors:
  - {at: [2, 3.5], width: 0.9}
furniture:
  - {name: piano, at: [5, 1.5], size: [1.5, 1.4, 1.0], yaw: 20}
