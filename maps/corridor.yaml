# Six rooms off a corridor that turns a corner.
version: 1
rooms:
  entry: [[0, 3], [2.5, 3], [2.5, 6], [0, 6]]
  corridor: [[2.5, 3.5], [11, 3.5], [11, 10], [9.5, 10], [9.5, 5], [2.5, 5]]
  kitchen: [[2.5, 0], [6, 0], [6, 3.5], [2.5, 3.5]]
  living_room: [[6, -1], [11, -1], [11, 3.5], [6, 3.5]]
  study: [[5.5, 5], [9.5, 5], [9.5, 7.8], [5.5, 7.8]]
  bathroom: [[6.5, 7.8], [9.5, 7.8], [9.5, 10], [6.5, 10]]
  bedroom: [[11, 6], [15, 6], [15, 10], [11, 10]]
doors:
  - {at: [2.5, 4.25], width: 1.1}
  - {at: [4.9, 3.5], width: 1.0}
  - {at: [8.2, 3.5], width: 1.2}
  - {at: [6.5, 5], width: 1.0}
  - {at: [9.5, 8.9], width: 0.9}
  - {at: [11, 7], width: 1.0}
furniture:
  - {name: shoe_rack, at: [0.8, 5.8], size: [1.0, 0.3, 0.5]}
  - {name: counter, at: [2.85, 1.55], size: [0.6, 3.0, 0.9]}
  - {name: table, at: [5.35, 0.5], size: [1.2, 0.9, 0.75]}
  - {name: sofa, at: [8.5, -0.5], size: [2.2, 0.9, 0.8]}
  - {name: coffee_table, at: [8.5, 0.6], size: [1.1, 0.6, 0.4]}
  - {name: desk, at: [9.1, 6.9], size: [0.7, 1.6, 0.75]}
  - {name: bath, at: [6.95, 8.9], size: [0.8, 2.1, 0.55]}
  - {name: bed, at: [13.4, 8.95], size: [1.6, 2.0, 0.55]}
