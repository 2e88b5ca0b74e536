# Rooms in a ring round a closed courtyard, so there are two ways to each.
version: 1
rooms:
  entry: [[0, 0], [3.5, 0], [3.5, 3.5], [0, 3.5]]
  living_room: [[3.5, 0], [11, 0], [11, 4.5], [7.5, 4.5], [7.5, 3.5], [3.5, 3.5]]
  kitchen: [[7.5, 4.5], [11, 4.5], [11, 10], [7.5, 10]]
  bedroom: [[3.5, 6.5], [7.5, 6.5], [7.5, 10], [3.5, 10]]
  study: [[0, 6.5], [3.5, 6.5], [3.5, 10], [0, 10]]
  gallery: [[1.8, 3.5], [3.5, 3.5], [3.5, 6.5], [1.8, 6.5]]
doors:
  - {at: [3.5, 2.2], width: 1.1}
  - {at: [8.6, 4.5], width: 1.0}
  - {at: [7.5, 7.3], width: 0.9}
  - {at: [3.5, 7.3], width: 0.9}
  - {at: [2.65, 6.5], width: 1.0}
  - {at: [2.65, 3.5], width: 1.0}
furniture:
  - {name: sofa, at: [5.8, 0.5], size: [2.2, 0.9, 0.8]}
  - {name: table, at: [9, 2], size: [1.6, 0.9, 0.75]}
  - {name: counter, at: [10.65, 7.5], size: [0.6, 3.6, 0.9]}
  - {name: bed, at: [5.5, 9.2], size: [2.0, 1.5, 0.55]}
  - {name: desk, at: [0.9, 9.6], size: [1.6, 0.7, 0.75]}
