version: 1
robot:
  urdf: lift.urdf
  srdf: lift.srdf
  group: arm
  limits: lift.yaml
  locked: {lift: 0.25}
  packages: {parts: .}
  holding: [{link: hand, shape: {type: sphere, name: cup, radius: 0.02, position: [0.15, 0, 0]}}]
scene:
  margin: 0.005
  obstacles: [{type: box, name: table, size: [1, 1, 0.02], position: [0, 0, -0.01]}]
  allowed: [[table, base]]
start: home
goal: {swing: 1, wrist: 0}
constraints: [{type: via, pose: [0, 1], at: 0.5}]
steps: 9
duration: 6
seed: 1
