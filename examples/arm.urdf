<?xml version="1.0"?>
<!-- A made-up arm of six joints. At zero it points straight up; "tool" is between the fingers. -->
<robot name="arm">
  <material name="light"><color rgba="0.9 0.9 0.92 1"/></material>
  <material name="dark"><color rgba="0.2 0.22 0.26 1"/></material>

  <link name="base">
    <inertial>
      <origin xyz="0 0 0.05"/><mass value="4"/>
      <inertia ixx="0.011" iyy="0.011" izz="0.016" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.05"/><geometry><cylinder radius="0.09" length="0.1"/></geometry>
      <material name="dark"/>
    </visual>
    <collision><origin xyz="0 0 0.05"/><geometry><cylinder radius="0.09" length="0.1"/></geometry></collision>
  </link>
  <link name="turret">
    <inertial>
      <origin xyz="0 0 0.06"/><mass value="2.5"/>
      <inertia ixx="0.0053" iyy="0.0053" izz="0.0045" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.06"/><geometry><cylinder radius="0.06" length="0.12"/></geometry>
      <material name="light"/>
    </visual>
    <collision><origin xyz="0 0 0.06"/><geometry><cylinder radius="0.06" length="0.12"/></geometry></collision>
  </link>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0 0 0.15"/><mass value="4.5"/>
      <inertia ixx="0.069" iyy="0.069" izz="0.0056" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.065" length="0.15"/></geometry>
      <material name="dark"/>
    </visual>
    <collision><origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.065" length="0.15"/></geometry></collision>
    <visual>
      <origin xyz="0 0 0.21"/><geometry><cylinder radius="0.045" length="0.42"/></geometry>
      <material name="light"/>
    </visual>
    <collision><origin xyz="0 0 0.21"/><geometry><cylinder radius="0.045" length="0.42"/></geometry></collision>
  </link>
  <link name="forearm">
    <inertial>
      <origin xyz="0 0 0.06"/><mass value="2"/>
      <inertia ixx="0.0075" iyy="0.0075" izz="0.0016" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.055" length="0.13"/></geometry>
      <material name="dark"/>
    </visual>
    <collision><origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.055" length="0.13"/></geometry></collision>
    <visual>
      <origin xyz="0 0 0.1"/><geometry><cylinder radius="0.038" length="0.2"/></geometry>
      <material name="light"/>
    </visual>
    <collision><origin xyz="0 0 0.1"/><geometry><cylinder radius="0.038" length="0.2"/></geometry></collision>
  </link>
  <link name="wrist">
    <inertial>
      <origin xyz="0 0 0.09"/><mass value="1"/>
      <inertia ixx="0.003" iyy="0.003" izz="0.00058" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.09"/><geometry><cylinder radius="0.034" length="0.18"/></geometry>
      <material name="light"/>
    </visual>
    <collision><origin xyz="0 0 0.09"/><geometry><cylinder radius="0.034" length="0.18"/></geometry></collision>
  </link>
  <link name="palm">
    <inertial>
      <origin xyz="0 0 0.02"/><mass value="0.7"/>
      <inertia ixx="0.00059" iyy="0.00059" izz="0.00043" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.042" length="0.1"/></geometry>
      <material name="dark"/>
    </visual>
    <collision><origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.042" length="0.1"/></geometry></collision>
    <visual>
      <origin xyz="0 0 0.04"/><geometry><cylinder radius="0.03" length="0.08"/></geometry>
      <material name="light"/>
    </visual>
    <collision><origin xyz="0 0 0.04"/><geometry><cylinder radius="0.03" length="0.08"/></geometry></collision>
  </link>
  <link name="gripper">
    <inertial>
      <origin xyz="0 0 0.03"/><mass value="0.5"/>
      <inertia ixx="0.00062" iyy="0.00062" izz="0.0004" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.015"/><geometry><box size="0.04 0.11 0.03"/></geometry>
      <material name="dark"/>
    </visual>
    <collision><origin xyz="0 0 0.015"/><geometry><box size="0.04 0.11 0.03"/></geometry></collision>
    <visual>
      <origin xyz="0 0.045 0.065"/><geometry><box size="0.02 0.012 0.07"/></geometry>
      <material name="dark"/>
    </visual>
    <collision><origin xyz="0 0.045 0.065"/><geometry><box size="0.02 0.012 0.07"/></geometry></collision>
    <visual>
      <origin xyz="0 -0.045 0.065"/><geometry><box size="0.02 0.012 0.07"/></geometry>
      <material name="dark"/>
    </visual>
    <collision><origin xyz="0 -0.045 0.065"/><geometry><box size="0.02 0.012 0.07"/></geometry></collision>
  </link>
  <link name="tool"/>

  <joint name="waist" type="revolute">
    <parent link="base"/><child link="turret"/>
    <origin xyz="0 0 0.1"/><axis xyz="0 0 1"/>
    <limit lower="-3.0" upper="3.0" velocity="2" effort="120"/>
  </joint>
  <joint name="shoulder" type="revolute">
    <parent link="turret"/><child link="upper_arm"/>
    <origin xyz="0 0 0.14"/><axis xyz="0 1 0"/>
    <limit lower="-1.9" upper="1.9" velocity="2" effort="120"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/><child link="forearm"/>
    <origin xyz="0 0 0.42"/><axis xyz="0 1 0"/>
    <limit lower="-2.5" upper="2.5" velocity="2.5" effort="80"/>
  </joint>
  <joint name="forearm_roll" type="revolute">
    <parent link="forearm"/><child link="wrist"/>
    <origin xyz="0 0 0.2"/><axis xyz="0 0 1"/>
    <limit lower="-3.0" upper="3.0" velocity="3" effort="25"/>
  </joint>
  <joint name="wrist_pitch" type="revolute">
    <parent link="wrist"/><child link="palm"/>
    <origin xyz="0 0 0.18"/><axis xyz="0 1 0"/>
    <limit lower="-2.0" upper="2.0" velocity="3" effort="25"/>
  </joint>
  <joint name="wrist_roll" type="revolute">
    <parent link="palm"/><child link="gripper"/>
    <origin xyz="0 0 0.08"/><axis xyz="0 0 1"/>
    <limit lower="-3.0" upper="3.0" velocity="3.5" effort="12"/>
  </joint>
  <joint name="tool_mount" type="fixed">
    <parent link="gripper"/><child link="tool"/>
    <origin xyz="0 0 0.08"/>
  </joint>
</robot>
