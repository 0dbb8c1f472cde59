# Carry something over a partition, with the gripper pointing down all the way.
#   brachis plan problem.yaml -o motion.json
#   brachis view problem.yaml -o motion.html
robot: arm.urdf
scene:
  margin: 0.01
  obstacles:
    - {type: box, name: table, size: [0.6, 1.2, 0.04], position: [0.55, 0, -0.02]}
    - {type: box, name: partition, size: [0.45, 0.04, 0.32], position: [0.55, 0, 0.16]}
start: [-0.7, 0.7, 1.5, 0, 0.941593, 0]
goal: {link: tool, position: [0.45, 0.35, 0.08]}
constraints:
  - {type: upright, link: tool, axis: [0, 0, 1], toward: [0, 0, -1]}
