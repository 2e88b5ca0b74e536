# The only way to the study and the store is a door 0.8 m wide, which must be taken square.
version: 1
rooms:
  entry: [[0, 0], [2.5, 0], [2.5, 5], [0, 5]]
  living_room: [[2.5, 0], [7.5, 0], [7.5, 5], [2.5, 5]]
  study: [[7.5, 0], [11, 0], [11, 5], [7.5, 5]]
  store: [[7.5, 5], [11, 5], [11, 7.5], [7.5, 7.5]]
doors:
  - {at: [2.5, 4], width: 1.0}
  - {at: [7.5, 1], width: 0.8}
  - {at: [8.5, 5], width: 0.85}
furniture:
  - {name: sofa, at: [5.8, 4.5], size: [2.2, 0.9, 0.8]}
  - {name: coffee_table, at: [5.8, 3.4], size: [1.1, 0.6, 0.4]}
  - {name: tv_stand, at: [4.2, 0.25], size: [1.6, 0.4, 0.5]}
  - {name: desk, at: [10.6, 2.5], size: [0.7, 1.6, 0.75]}
  - {name: shelf, at: [9.25, 7.25], size: [3.4, 0.4, 1.8]}
