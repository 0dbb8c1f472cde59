# Pick up a part, carry it level over a partition, put it in a tray, and return.
robot: {urdf: arm.urdf, limits: joint_limits.yaml}
scene:
  - {type: box, name: table, size: [0.6, 1.1, 0.04], position: [0.5, 0, -0.02]}
  - {type: box, name: partition, size: [0.4, 0.02, 0.22], position: [0.55, 0, 0.11]}
  - {type: box, name: tray, size: [0.2, 0.2, 0.02], position: [0.5, 0.33, 0.01]}
  - {type: box, name: part, size: [0.06, 0.06, 0.06], position: [0.5, -0.33, 0.03]}
start: &home [0, 0.1, 1.5, 0, 1.54, 0]
moves:
  - move: {link: tool, position: [0.5, -0.33, 0.04], quaternion_xyzw: [0, 1, 0, 0]}
    approach: [0, 0, -0.1]
  - {grasp: part, link: tool, mass: 1.5, seconds: 0.3}
  - {straight: tool, by: [0, 0, 0.1]}
  - move: {link: part, position: [0.5, 0.33, 0.05], quaternion_xyzw: [0, 0, 0, 1]}
    approach: [0, 0, -0.1]
    constraints: [{type: upright, link: part}]
  - {release: part, seconds: 0.3}
  - {straight: tool, by: [0, 0, 0.1]}
  - move: *home
