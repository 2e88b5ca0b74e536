<!-- Unitree H1. Masses, inertias, joints and torque limits are Unitree's figures: see CREDITS.md.
     Geom classes: "sole" and "trunk" touch the floor, "limb" completes the solid body, "look" is only drawn. -->
<mujoco model="h1">
  <compiler angle="radian"/>
  <default>
    <joint armature="0.1"/>
    <geom contype="0" conaffinity="0" group="3"/>
    <default class="sole"><geom type="sphere" size="0.014"/></default>
    <default class="trunk"/>
    <default class="limb"/>
    <default class="look"><geom group="1"/></default>
  </default>
  <asset>
    <material name="shell" rgba="0.24 0.26 0.3 1" specular="0.5" shininess="0.6"/>
    <material name="motor" rgba="0.66 0.68 0.72 1" specular="0.4"/>
    <material name="visor" rgba="0.15 0.7 1 1" emission="0.6"/>
  </asset>
  <worldbody>
    <body name="pelvis" pos="0 0 1.06">
      <inertial mass="5.39" pos="-0.0002 4e-05 -0.04522" quat="0.498303 0.499454 -0.500496 0.501741" diaginertia="0.0490211 0.0445821 0.00824619"/>
      <freejoint name="base"/>
      <geom name="pelvis" class="limb" type="capsule" fromto="0 -0.1 -0.15 0 0.1 -0.15" size="0.08"/>
      <geom class="look" type="capsule" fromto="0 -0.06 -0.1 0 0.06 -0.1" size="0.075" material="shell"/>
      <geom class="look" type="cylinder" fromto="0 0 -0.05 0 0 0.06" size="0.055" material="motor"/>
      <body name="left_hip_yaw_link" pos="0 0.0875 -0.1742">
        <inertial mass="2.244" pos="-0.04923 0.0001 0.0072" quat="0.69699 0.219193 0.233287 0.641667" diaginertia="0.00304494 0.00296885 0.00189201"/>
        <joint name="left_hip_yaw" axis="0 0 1" range="-0.43 0.43"/>
        <geom class="look" type="cylinder" fromto="-0.07 0 0 0.02 0 0" size="0.052" material="motor"/>
        <body name="left_hip_roll_link" pos="0.039468 0 0">
          <inertial mass="2.232" pos="-0.0058 -0.00319 -9e-05" quat="0.0438242 0.70721 -0.0729075 0.701867" diaginertia="0.00243264 0.00225325 0.00205492"/>
          <joint name="left_hip_roll" axis="1 0 0" range="-0.43 0.43"/>
          <geom class="look" type="cylinder" fromto="0 0 0 0 0.07 0" size="0.058" material="motor"/>
          <body name="left_hip_pitch_link" pos="0 0.11536 0">
            <inertial mass="4.152" pos="0.00746 -0.02346 -0.08193" quat="0.979828 0.0513522 -0.0169854 -0.192382" diaginertia="0.0829503 0.0821457 0.00510909"/>
            <joint name="left_hip_pitch" axis="0 1 0" range="-1.57 1.57"/>
            <geom name="left_thigh" class="limb" type="capsule" fromto="0 0 0 0 0 -0.4" size="0.05"/>
            <geom class="look" type="cylinder" fromto="0 -0.048 0 0 0.048 0" size="0.07" material="shell"/>
            <geom class="look" type="capsule" fromto="0 0 -0.04 0 0 -0.36" size="0.042" material="shell"/>
            <geom class="look" type="ellipsoid" pos="0.005 0 -0.15" size="0.068 0.05 0.19" material="shell"/>
            <body name="left_knee_link" pos="0 0 -0.4">
              <inertial mass="1.721" pos="-0.00136 -0.00512 -0.1384" quat="0.626132 -0.034227 -0.0416277 0.777852" diaginertia="0.0125237 0.0123104 0.0019428"/>
              <joint name="left_knee" axis="0 1 0" range="-0.26 2.05"/>
              <geom name="left_shin" class="limb" type="capsule" fromto="0 0 0 0 0 -0.37" size="0.04"/>
              <geom class="look" type="cylinder" fromto="0 -0.042 0 0 0.042 0" size="0.047" material="motor"/>
              <geom class="look" type="capsule" fromto="0 0 -0.03 0 0 -0.39" size="0.024" material="shell"/>
              <geom class="look" type="ellipsoid" pos="-0.004 0 -0.15" size="0.046 0.037 0.16" material="shell"/>
              <body name="left_ankle_link" pos="0 0 -0.4">
                <inertial mass="0.446" pos="0.06722 0.00015 -0.04497" quat="0.489101 0.503197 0.565782 0.432972" diaginertia="0.00220848 0.00218961 0.000214202"/>
                <joint name="left_ankle" axis="0 1 0" range="-0.87 0.52"/>
                <geom name="left_heel" class="sole" pos="-0.035 0 -0.056"/>
                <geom name="left_toe_0" class="sole" pos="0.14 -0.03 -0.056"/>
                <geom name="left_toe_1" class="sole" pos="0.14 0.03 -0.056"/>
                <geom class="look" type="cylinder" fromto="0 -0.028 0 0 0.028 0" size="0.027" material="motor"/>
                <geom class="look" type="box" pos="0.052 0 -0.061" size="0.105 0.04 0.009" material="motor"/>
                <geom class="look" type="ellipsoid" pos="0.045 0 -0.045" size="0.1 0.036 0.026" material="shell"/>
              </body>
            </body>
          </body>
        </body>
      </body>
      <body name="right_hip_yaw_link" pos="0 -0.0875 -0.1742">
        <inertial mass="2.244" pos="-0.04923 -0.0001 0.0072" quat="0.641667 0.233287 0.219193 0.69699" diaginertia="0.00304494 0.00296885 0.00189201"/>
        <joint name="right_hip_yaw" axis="0 0 1" range="-0.43 0.43"/>
        <geom class="look" type="cylinder" fromto="-0.07 0 0 0.02 0 0" size="0.052" material="motor"/>
        <body name="right_hip_roll_link" pos="0.039468 0 0">
          <inertial mass="2.232" pos="-0.0058 0.00319 -9e-05" quat="-0.0438242 0.70721 0.0729075 0.701867" diaginertia="0.00243264 0.00225325 0.00205492"/>
          <joint name="right_hip_roll" axis="1 0 0" range="-0.43 0.43"/>
          <geom class="look" type="cylinder" fromto="0 0 0 0 -0.07 0" size="0.058" material="motor"/>
          <body name="right_hip_pitch_link" pos="0 -0.11536 0">
            <inertial mass="4.152" pos="0.00746 0.02346 -0.08193" quat="0.979828 -0.0513522 -0.0169854 0.192382" diaginertia="0.0829503 0.0821457 0.00510909"/>
            <joint name="right_hip_pitch" axis="0 1 0" range="-1.57 1.57"/>
            <geom name="right_thigh" class="limb" type="capsule" fromto="0 0 0 0 0 -0.4" size="0.05"/>
            <geom class="look" type="cylinder" fromto="0 -0.048 0 0 0.048 0" size="0.07" material="shell"/>
            <geom class="look" type="capsule" fromto="0 0 -0.04 0 0 -0.36" size="0.042" material="shell"/>
            <geom class="look" type="ellipsoid" pos="0.005 0 -0.15" size="0.068 0.05 0.19" material="shell"/>
            <body name="right_knee_link" pos="0 0 -0.4">
              <inertial mass="1.721" pos="-0.00136 0.00512 -0.1384" quat="0.777852 -0.0416277 -0.034227 0.626132" diaginertia="0.0125237 0.0123104 0.0019428"/>
              <joint name="right_knee" axis="0 1 0" range="-0.26 2.05"/>
              <geom name="right_shin" class="limb" type="capsule" fromto="0 0 0 0 0 -0.37" size="0.04"/>
              <geom class="look" type="cylinder" fromto="0 -0.042 0 0 0.042 0" size="0.047" material="motor"/>
              <geom class="look" type="capsule" fromto="0 0 -0.03 0 0 -0.39" size="0.024" material="shell"/>
              <geom class="look" type="ellipsoid" pos="-0.004 0 -0.15" size="0.046 0.037 0.16" material="shell"/>
              <body name="right_ankle_link" pos="0 0 -0.4">
                <inertial mass="0.446" pos="0.06722 -0.00015 -0.04497" quat="0.432972 0.565782 0.503197 0.489101" diaginertia="0.00220848 0.00218961 0.000214202"/>
                <joint name="right_ankle" axis="0 1 0" range="-0.87 0.52"/>
                <geom name="right_heel" class="sole" pos="-0.035 0 -0.056"/>
                <geom name="right_toe_0" class="sole" pos="0.14 -0.03 -0.056"/>
                <geom name="right_toe_1" class="sole" pos="0.14 0.03 -0.056"/>
                <geom class="look" type="cylinder" fromto="0 -0.028 0 0 0.028 0" size="0.027" material="motor"/>
                <geom class="look" type="box" pos="0.052 0 -0.061" size="0.105 0.04 0.009" material="motor"/>
                <geom class="look" type="ellipsoid" pos="0.045 0 -0.045" size="0.1 0.036 0.026" material="shell"/>
              </body>
            </body>
          </body>
        </body>
      </body>
      <body name="torso_link" pos="0 0 0">
        <inertial mass="17.789" pos="0.000489 0.002797 0.20484" quat="0.999989 -0.00130808 -0.00282289 -0.00349105" diaginertia="0.487315 0.409628 0.127837"/>
        <joint name="torso" axis="0 0 1" range="-2.35 2.35"/>
        <geom name="trunk" class="trunk" type="capsule" fromto="0 0 0 0 0 0.62" size="0.1"/>
        <geom class="look" type="ellipsoid" pos="0 0 0.27" size="0.098 0.135 0.24" material="shell"/>
        <geom class="look" type="capsule" fromto="0 -0.075 0.39 0 0.075 0.39" size="0.088" material="shell"/>
        <geom class="look" type="cylinder" fromto="0 0 0.46 0 0 0.57" size="0.03" material="motor"/>
        <geom class="look" type="ellipsoid" pos="0.01 0 0.63" size="0.078 0.066 0.092" material="shell"/>
        <geom class="look" type="ellipsoid" pos="0.045 0 0.64" size="0.052 0.056 0.03" material="visor"/>
        <body name="left_shoulder_pitch_link" pos="0.0055 0.15535 0.42999" quat="0.976296 0.216438 0 0">
          <inertial mass="1.033" pos="0.005045 0.053657 -0.015715" quat="0.814858 0.579236 -0.0201072 -0.00936488" diaginertia="0.00129936 0.000987113 0.000858198"/>
          <joint name="left_shoulder_pitch" axis="0 1 0" range="-2.87 2.87"/>
          <geom class="look" type="cylinder" fromto="0 0 0 0 0.05 0" size="0.045" material="motor"/>
          <body name="left_shoulder_roll_link" pos="-0.0055 0.0565 -0.0165" quat="0.976296 -0.216438 0 0">
            <inertial mass="0.793" pos="0.000679 0.00115 -0.094076" quat="0.732491 0.00917179 0.0766656 0.676384" diaginertia="0.00170388 0.00158256 0.00100336"/>
            <joint name="left_shoulder_roll" axis="1 0 0" range="-0.34 3.11"/>
            <geom name="left_upper_arm" class="limb" type="capsule" fromto="0 0 0 0 0 -0.33" size="0.04"/>
            <geom class="look" type="sphere" pos="0 0 0" size="0.05" material="shell"/>
            <geom class="look" type="capsule" fromto="0 0 -0.02 0 0 -0.12" size="0.038" material="shell"/>
            <body name="left_shoulder_yaw_link" pos="0 0 -0.1343">
              <inertial mass="0.839" pos="0.01365 0.002767 -0.16266" quat="0.703042 -0.0331229 -0.0473362 0.708798" diaginertia="0.00408038 0.00370367 0.000622687"/>
              <joint name="left_shoulder_yaw" axis="0 0 1" range="-1.3 4.45"/>
              <geom class="look" type="capsule" fromto="0 0 -0.01 0.012 0 -0.17" size="0.033" material="shell"/>
              <body name="left_elbow_link" pos="0.0185 0 -0.198">
                <inertial mass="0.669" pos="0.15908 -0.000144 -0.015776" quat="0.0765232 0.720327 0.0853116 0.684102" diaginertia="0.00601829 0.00600579 0.000408305"/>
                <joint name="left_elbow" axis="0 1 0" range="-1.25 2.61"/>
                <geom name="left_forearm" class="limb" type="capsule" fromto="0 0 0 0.28 0 -0.015" size="0.033"/>
                <geom class="look" type="cylinder" fromto="0 -0.033 0 0 0.033 0" size="0.037" material="motor"/>
                <geom class="look" type="capsule" fromto="0.03 0 -0.005 0.24 0 -0.015" size="0.027" material="shell"/>
                <geom class="look" type="sphere" pos="0.28 0 -0.015" size="0.035" material="motor"/>
              </body>
            </body>
          </body>
        </body>
        <body name="right_shoulder_pitch_link" pos="0.0055 -0.15535 0.42999" quat="0.976296 -0.216438 0 0">
          <inertial mass="1.033" pos="0.005045 -0.053657 -0.015715" quat="0.579236 0.814858 0.00936488 0.0201072" diaginertia="0.00129936 0.000987113 0.000858198"/>
          <joint name="right_shoulder_pitch" axis="0 1 0" range="-2.87 2.87"/>
          <geom class="look" type="cylinder" fromto="0 0 0 0 -0.05 0" size="0.045" material="motor"/>
          <body name="right_shoulder_roll_link" pos="-0.0055 -0.0565 -0.0165" quat="0.976296 0.216438 0 0">
            <inertial mass="0.793" pos="0.000679 -0.00115 -0.094076" quat="0.676384 0.0766656 0.00917179 0.732491" diaginertia="0.00170388 0.00158256 0.00100336"/>
            <joint name="right_shoulder_roll" axis="1 0 0" range="-3.11 0.34"/>
            <geom name="right_upper_arm" class="limb" type="capsule" fromto="0 0 0 0 0 -0.33" size="0.04"/>
            <geom class="look" type="sphere" pos="0 0 0" size="0.05" material="shell"/>
            <geom class="look" type="capsule" fromto="0 0 -0.02 0 0 -0.12" size="0.038" material="shell"/>
            <body name="right_shoulder_yaw_link" pos="0 0 -0.1343">
              <inertial mass="0.839" pos="0.01365 -0.002767 -0.16266" quat="0.708798 -0.0473362 -0.0331229 0.703042" diaginertia="0.00408038 0.00370367 0.000622687"/>
              <joint name="right_shoulder_yaw" axis="0 0 1" range="-4.45 1.3"/>
              <geom class="look" type="capsule" fromto="0 0 -0.01 0.012 0 -0.17" size="0.033" material="shell"/>
              <body name="right_elbow_link" pos="0.0185 0 -0.198">
                <inertial mass="0.669" pos="0.15908 0.000144 -0.015776" quat="-0.0765232 0.720327 -0.0853116 0.684102" diaginertia="0.00601829 0.00600579 0.000408305"/>
                <joint name="right_elbow" axis="0 1 0" range="-1.25 2.61"/>
                <geom name="right_forearm" class="limb" type="capsule" fromto="0 0 0 0.28 0 -0.015" size="0.033"/>
                <geom class="look" type="cylinder" fromto="0 -0.033 0 0 0.033 0" size="0.037" material="motor"/>
                <geom class="look" type="capsule" fromto="0.03 0 -0.005 0.24 0 -0.015" size="0.027" material="shell"/>
                <geom class="look" type="sphere" pos="0.28 0 -0.015" size="0.035" material="motor"/>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position name="left_hip_yaw" joint="left_hip_yaw" kp="150" kv="5" forcerange="-200 200"/>
    <position name="left_hip_roll" joint="left_hip_roll" kp="150" kv="5" forcerange="-200 200"/>
    <position name="left_hip_pitch" joint="left_hip_pitch" kp="200" kv="5" forcerange="-200 200"/>
    <position name="left_knee" joint="left_knee" kp="200" kv="5" forcerange="-300 300"/>
    <position name="left_ankle" joint="left_ankle" kp="20" kv="4" forcerange="-40 40"/>
    <position name="right_hip_yaw" joint="right_hip_yaw" kp="150" kv="5" forcerange="-200 200"/>
    <position name="right_hip_roll" joint="right_hip_roll" kp="150" kv="5" forcerange="-200 200"/>
    <position name="right_hip_pitch" joint="right_hip_pitch" kp="200" kv="5" forcerange="-200 200"/>
    <position name="right_knee" joint="right_knee" kp="200" kv="5" forcerange="-300 300"/>
    <position name="right_ankle" joint="right_ankle" kp="20" kv="4" forcerange="-40 40"/>
    <position name="torso" joint="torso" kp="200" kv="5" forcerange="-200 200"/>
    <position name="left_shoulder_pitch" joint="left_shoulder_pitch" kp="40" kv="10" forcerange="-40 40"/>
    <position name="left_shoulder_roll" joint="left_shoulder_roll" kp="40" kv="10" forcerange="-40 40"/>
    <position name="left_shoulder_yaw" joint="left_shoulder_yaw" kp="40" kv="10" forcerange="-18 18"/>
    <position name="left_elbow" joint="left_elbow" kp="40" kv="10" forcerange="-18 18"/>
    <position name="right_shoulder_pitch" joint="right_shoulder_pitch" kp="40" kv="10" forcerange="-40 40"/>
    <position name="right_shoulder_roll" joint="right_shoulder_roll" kp="40" kv="10" forcerange="-40 40"/>
    <position name="right_shoulder_yaw" joint="right_shoulder_yaw" kp="40" kv="10" forcerange="-18 18"/>
    <position name="right_elbow" joint="right_elbow" kp="40" kv="10" forcerange="-18 18"/>
  </actuator>
  <keyframe>
    <key name="default" qpos="0 0 1.05 1 0 0 0 0 0 -0.28 0.79 -0.52 0 0 -0.28 0.79 -0.52 0 0.28 0 0 0.52 0.28 0 0 0.52"/>
  </keyframe>
</mujoco>
