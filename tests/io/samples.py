"""Small files of our own making, one for each parser."""

import numpy as np

import brachis as bx

ASF = """# a leg and an arm
:version 1.10
:units
  length 0.5
  angle deg
:root
  order TX TY TZ RZ RY RX
  axis XYZ
  position 0 0 0
  orientation 0 0 0
:bonedata
  begin
    name hip
    direction 1 0 0
    length 2
    axis 0 0 0 XYZ
  end
  begin
    name shin
    direction 0 -1 0
    length 7
    axis 0 0 20 XYZ
    dof rx
    limits (-10 190)
  end
  begin
    name thigh
    direction 0.6 -0.8 0
    length 8
    axis 10 -30 20 ZXY
    dof rx ry rz
    limits (-160 20)
           (-inf inf)
           (-60 70)
  end
  begin
    name arm
    direction 0 0.6 0.8
    length 5
    axis -90 5 0 XYZ
    dof ty rx rz
  end
:hierarchy
  begin
    root hip arm
    hip thigh
    thigh shin
  end
"""

AMC = """# a comment
:FULLY-SPECIFIED
:DEGREES
5
root 1 16 2 10 -20 30
arm 0.5 40 -15
thigh -25 12 10
shin 74
6
root 1.5 16 2.25 12 -25 170
arm 0.25 45 -10
thigh -30 14 9
shin 80
7
root 2 16.5 2.5 14 -30 -175
arm 0 50 -5
thigh -35 16 8
shin 86
"""

BVH = """HIERARCHY
ROOT Hips
{
  OFFSET 1 2 3
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT Left Leg
  {
    OFFSET 2 -8 0
    CHANNELS 6 Yrotation Xrotation Zrotation Xposition Yposition Zposition
    JOINT Foot
    {
      OFFSET 0 -6 0.5
      CHANNELS 3 Xrotation Yrotation Zrotation
      End Site
      {
        OFFSET 0 0 2
      }
    }
  }
}
MOTION
Frames: 3
Frame Time: 0.033333
0 0 0 90 0 0 0 0 0 2 -8 0 0 0 0
1 20 3 10 20 30 40 50 60 2.5 -8 0.25 5 6 7
2 21 4 15 25 35 45 55 65 2 -7 0 8 9 -1e1
"""

TRC = """PathFileType\t4\t(X/Y/Z)\twalk.trc
DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\tOrigDataRate\tOrigDataStartFrame\tOrigNumFrames
60.00\t240.00\t   3\t2\tcm\t60.00\t1\t900
Frame#\tTime\tL ASIS\t\t\tHeel\t\t
\t\tX1\tY1\tZ1\tX2\tY2\tZ2

11\t0.167\t1\t2\t3\t4\t5\t6\t
12\t0.183\t\t\t\t4.5\t5.5\t6.5\t70\t80\t90
13\t0.200\t1.5\t2.5\t3.5\t\t\t\t
"""

MOT = """Coordinates
version=1
nRows=3
nColumns=4
inDegrees=yes

endheader
time\tpelvis_tilt\tpelvis_tx\tknee_angle_r
  0.40\t  90\t 0.5\t -45
  0.41\t 180\t 0.6\t NaN
  0.43\t   0\t 0.7\t  45
"""

ORIENTATIONS = """DataRate=100
DataType=Quaternion
version=3
endheader
time\tshank\tthigh
0\t1,0,0,0\t0,0,0.6,0.8
0.01\t0.8,0.6,0,0\t0,0,-0.8,-0.6
"""

OSIM = """<OpenSimDocument Version="40000"><Model name="crane">
<defaults><PinJoint><coordinates><Coordinate name="height"/></coordinates></PinJoint></defaults>
<BodySet><objects>
  <Body name="cart"><mass>1</mass></Body><Body name="boom"><mass>1</mass></Body>
</objects></BodySet>
<JointSet><objects>
  <PlanarJoint name="floor">
    <socket_parent_frame>/ground</socket_parent_frame>
    <socket_child_frame>/bodyset/cart</socket_child_frame>
    <coordinates>
      <Coordinate name="r1_z"/><Coordinate name="q"/><Coordinate name="tilt"/>
    </coordinates>
  </PlanarJoint>
  <CustomJoint name="mast">
    <socket_parent_frame>/bodyset/cart</socket_parent_frame>
    <socket_child_frame>/bodyset/boom</socket_child_frame>
    <coordinates>
      <Coordinate name="luff"/><Coordinate name="geared"/><Coordinate name="height"/>
    </coordinates>
    <SpatialTransform>{}</SpatialTransform>
  </CustomJoint>
</objects></JointSet>
</Model></OpenSimDocument>
""".format(
    "".join(
        f'<TransformAxis name="{name}"><coordinates>{follows}</coordinates><axis>{axis}</axis>'
        f'<LinearFunction name="function"><coefficients>{slope} 0</coefficients></LinearFunction>'
        "</TransformAxis>"
        for name, follows, axis, slope in [
            ("rotation1", "luff", "1 0 0", -1),
            ("rotation2", "geared", "0 1 0", 1.5),
            ("rotation3", "luff", "0 0 1", 0.1),
            ("translation1", "luff", "1 0 0", 0.2),
            ("translation2", "height", "0 1 0", 1),
            ("translation3", "height", "0 0 1", 0.5),
        ]
    )
)

VICON = """Devices
200
,,Plate - Force,
Frame,Sub Frame,Fx,Cx
,,N,mm
7,0,10,100
7,1,11,200
8,0,12,300

Trajectories
100
,,Ann:LASI,,,,,,Ann:RASI,,
Frame,Sub Frame,X,Y,Z,X',Y',Z',X,Y,Z
,,mm,mm,mm,mm/s,mm/s,mm/s,mm,mm,mm
7,0,100,200,300,1,1,1,400,500,600
8,0,,,,,,,410,510,610
9,0,120,220,320,1,1,1,420,520,620
"""

MOTIVE = """Format Version,1.23,Take Name,t,Export Frame Rate,120.0,Total Exported Frames,3,\
Length Units,Millimeters

,Type,Rigid Body,Rigid Body,Rigid Body,Rigid Body,Rigid Body,Rigid Body,Rigid Body,Rigid Body,\
Rigid Body Marker,Rigid Body Marker,Rigid Body Marker,Marker,Marker,Marker
,Name,Box,Box,Box,Box,Box,Box,Box,Box,Box:M1,Box:M1,Box:M1,Box:M1,Box:M1,Box:M1
,ID,1,1,1,1,1,1,1,1,2,2,2,3,3,3
,,Rotation,Rotation,Rotation,Rotation,Position,Position,Position,Mean Marker Error,\
Position,Position,Position,Position,Position,Position
Frame,Time (Seconds),X,Y,Z,W,X,Y,Z,,X,Y,Z,X,Y,Z
40,0.333333,0,0,0,1,100,200,300,0.1,9,9,9,400,500,600
41,0.341667,0,0,0.6,0.8,110,210,310,0.2,9,9,9,,,
42,0.350000,0,0,0.8,0.6,120,220,320,0.3,9,9,9,420,520,620
"""

QUALISYS = """NO_OF_FRAMES\t3
NO_OF_CAMERAS\t8
NO_OF_MARKERS\t2
FREQUENCY\t120
TIME_STAMP\t2025-01-02, 10:00:00.000\t512.25
DATA_INCLUDED\t3D
EVENT\tStrike\t8\t0.05833
MARKER_NAMES\tL Toe\tHeel
TRAJECTORY_TYPES\tMeasured\tMixed
Frame\tTime\tL Toe X\tL Toe Y\tL Toe Z\tHeel X\tHeel Y\tHeel Z\t
7\t0.05000\t100.500\t200.000\t300.000\t400.000\t500.000\t600.000
8\t0.05833\t110.000\t210.000\t0.000\t0.000\t0.000\t0.000
9\t0.06667\t120.000\t220.000\t320.000\t420.000\t520.000\t620.000
"""

ROSTOPIC = """%time,field.header.seq,field.header.stamp,field.header.frame_id,field.name0,\
field.name1,field.position0,field.position1,field.velocity0,field.velocity1
5004000000,1,5000000000,,hip,knee,0.5,-1.25,9,9
5019000000,2,5010000000,,knee,hip,-1.375,0.625,9,9
5023000000,3,5020000000,,hip,knee,0.75,-1.5,9,9
"""

LOG = """time,shoulder,elbow
0,0.5,-1.25
0.011,0.625,
0.02,0.75,-1.5
"""

TEXTS = {
    "take.asf": ASF,
    "take.amc": AMC,
    "take.bvh": BVH,
    "take.trc": TRC,
    "take.mot": MOT,
    "orientations.sto": ORIENTATIONS,
    "vicon.csv": VICON,
    "motive.csv": MOTIVE,
    "qualisys.tsv": QUALISYS,
    "rostopic.csv": ROSTOPIC,
    "log.csv": LOG,
}


def walk(seed, frames=12, markers=4, rate=100, gaps=True):
    """Markers that wander, a few of them hidden now and then."""
    random = np.random.default_rng(seed)
    points = random.normal(size=(1, markers, 3)) + random.normal(size=(frames, markers, 3)) / 50
    if gaps:
        points[random.random((frames, markers)) < 0.15] = np.nan
    return bx.Trajectory(points, rate, names=[f"M {index}" for index in range(markers)])
