joint_limits:
  swing: {has_acceleration_limits: true, max_acceleration: 4.0}
