<robot name="test">
<link name="base"><collision><origin xyz="0 0 0"/><geometry><box size="0.06 0.06 0.02"/></geometry></collision></link>
<link name="torso"></link>
<link name="arm"><collision><origin xyz="0.15 0 0"/><geometry><sphere radius="0.03"/></geometry></collision></link>
<link name="hand"><collision><origin xyz="0 0 0"/><geometry><mesh filename="hand.stl"/></geometry></collision></link>
<joint name="lift" type="prismatic"><parent link="base"/><child link="torso"/><origin xyz="0 0 0.1" rpy="0 0 0"/><axis xyz="0 0 1"/><limit lower="0" upper="0.5" velocity="0.2" effort="100"/></joint>
<joint name="swing" type="revolute"><parent link="torso"/><child link="arm"/><origin xyz="0 0 0" rpy="0 0 0"/><axis xyz="0 0 1"/><limit lower="-2" upper="2" velocity="1.5" effort="10"/></joint>
<joint name="wrist" type="continuous"><parent link="arm"/><child link="hand"/><origin xyz="0.3 0 0" rpy="0 0 0"/><axis xyz="0 0 1"/></joint>
</robot>
