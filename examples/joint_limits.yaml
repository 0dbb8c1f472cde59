# The limits of arm.urdf that a URDF cannot state, in MoveIt's format.
joint_limits:
  waist:
    has_acceleration_limits: true
    max_acceleration: 8
    has_jerk_limits: true
    max_jerk: 200
  shoulder:
    has_acceleration_limits: true
    max_acceleration: 6
    has_jerk_limits: true
    max_jerk: 150
  elbow:
    has_acceleration_limits: true
    max_acceleration: 8
    has_jerk_limits: true
    max_jerk: 200
  forearm_roll:
    has_acceleration_limits: true
    max_acceleration: 12
    has_jerk_limits: true
    max_jerk: 300
  wrist_pitch:
    has_acceleration_limits: true
    max_acceleration: 12
    has_jerk_limits: true
    max_jerk: 300
  wrist_roll:
    has_acceleration_limits: true
    max_acceleration: 15
    has_jerk_limits: true
    max_jerk: 375
