<!-- Unitree G1. Masses, inertias, joints and torque limits are Unitree's figures: see CREDITS.md.
     Geom classes: "sole" and "trunk" touch the floor, "limb" completes the solid body, "look" is only drawn. -->
<mujoco model="g1">
  <compiler angle="radian"/>
  <default>
    <joint armature="0.01"/>
    <geom contype="0" conaffinity="0" group="3"/>
    <default class="sole"><geom type="sphere" size="0.005"/></default>
    <default class="trunk"/>
    <default class="limb"/>
    <default class="look"><geom group="1"/></default>
  </default>
  <asset>
    <material name="shell" rgba="0.24 0.26 0.3 1" specular="0.5" shininess="0.6"/>
    <material name="motor" rgba="0.16 0.17 0.19 1" specular="0.4"/>
    <material name="silver" rgba="0.72 0.74 0.78 1" specular="0.6" shininess="0.6"/>
    <material name="visor" rgba="0.15 0.7 1 1" emission="0.6"/>
  </asset>
  <worldbody>
    <body name="pelvis" pos="0 0 0.793">
      <inertial mass="17.7349" pos="0.0144905 0.000151462 0.144068" quat="0.999881 -0.000505543 -0.0154276 0.000328408" diaginertia="0.552723 0.454092 0.211762"/>
      <freejoint name="base"/>
      <geom name="trunk" class="trunk" type="capsule" fromto="0 0 -0.04 0 0 0.42" size="0.08"/>
      <geom class="look" type="capsule" fromto="0 -0.025 -0.06 0 0.025 -0.06" size="0.062" material="motor"/>
      <geom class="look" type="cylinder" fromto="0 0 -0.02 0 0 0.1" size="0.048" material="motor"/>
      <geom class="look" type="ellipsoid" pos="0.003 0 0.19" size="0.074 0.1 0.14" material="silver"/>
      <geom class="look" type="capsule" fromto="0 -0.045 0.26 0 0.045 0.26" size="0.068" material="silver"/>
      <geom class="look" type="cylinder" fromto="0 0 0.31 0 0 0.39" size="0.026" material="motor"/>
      <geom class="look" type="ellipsoid" pos="0.008 0 0.445" size="0.07 0.062 0.083" material="shell"/>
      <geom class="look" type="ellipsoid" pos="0.04 0 0.45" size="0.045 0.052 0.03" material="visor"/>
      <geom class="look" type="sphere" pos="0 0.14 0.29" size="0.046" material="silver"/>
      <geom class="look" type="capsule" fromto="0 0.145 0.27 0.012 0.15 0.115" size="0.031" material="silver"/>
      <geom class="look" type="sphere" pos="0.015 0.15 0.105" size="0.034" material="motor"/>
      <geom class="look" type="capsule" fromto="0.03 0.15 0.1 0.19 0.15 0.095" size="0.026" material="silver"/>
      <geom class="look" type="ellipsoid" pos="0.245 0.15 0.095" size="0.05 0.018 0.034" material="motor"/>
      <geom class="look" type="sphere" pos="0 -0.14 0.29" size="0.046" material="silver"/>
      <geom class="look" type="capsule" fromto="0 -0.145 0.27 0.012 -0.15 0.115" size="0.031" material="silver"/>
      <geom class="look" type="sphere" pos="0.015 -0.15 0.105" size="0.034" material="motor"/>
      <geom class="look" type="capsule" fromto="0.03 -0.15 0.1 0.19 -0.15 0.095" size="0.026" material="silver"/>
      <geom class="look" type="ellipsoid" pos="0.245 -0.15 0.095" size="0.05 0.018 0.034" material="motor"/>
      <body name="left_hip_pitch_link" pos="0 0.064452 -0.1027">
        <inertial mass="1.35" pos="0.002741 0.047791 -0.02606" quat="0.954862 0.293964 0.0302556 0.030122" diaginertia="0.00181517 0.00153422 0.00116212"/>
        <joint name="left_hip_pitch" axis="0 1 0" range="-2.5307 2.8798"/>
        <geom class="look" type="cylinder" fromto="0 0 0 0 0.07 0" size="0.047" material="motor"/>
        <body name="left_hip_roll_link" pos="0 0.052 -0.030465" quat="0.996179 0 -0.0873386 0">
          <inertial mass="1.52" pos="0.029812 -0.001045 -0.087934" quat="0.977808 -1.97119e-05 0.205576 -0.0403793" diaginertia="0.00254986 0.00241169 0.00148755"/>
          <joint name="left_hip_roll" axis="1 0 0" range="-0.5236 2.9671"/>
          <geom class="look" type="capsule" fromto="0.01 0 -0.01 0.025 0 -0.11" size="0.044" material="silver"/>
          <body name="left_hip_yaw_link" pos="0.025001 0 -0.12412">
            <inertial mass="1.702" pos="-0.057709 -0.010981 -0.15078" quat="0.600598 0.15832 0.223482 0.751181" diaginertia="0.00776166 0.00717575 0.00160139"/>
            <joint name="left_hip_yaw" axis="0 0 1" range="-2.7576 2.7576"/>
            <geom name="left_thigh" class="limb" type="capsule" fromto="0 0 0.1 -0.07 0 -0.16" size="0.045"/>
            <geom class="look" type="capsule" fromto="0 0 0 -0.065 0 -0.15" size="0.046" material="silver"/>
            <body name="left_knee_link" pos="-0.078273 0.0021489 -0.17734" quat="0.996179 0 0.0873386 0">
              <inertial mass="1.932" pos="0.005457 0.003964 -0.12074" quat="0.923418 -0.0327699 0.0158246 0.382067" diaginertia="0.0113804 0.0112778 0.00146458"/>
              <joint name="left_knee" axis="0 1 0" range="-0.087267 2.8798"/>
              <geom name="left_shin" class="limb" type="capsule" fromto="0 0 0 0 0 -0.26" size="0.035"/>
              <geom class="look" type="cylinder" fromto="0 -0.04 0 0 0.04 0" size="0.042" material="motor"/>
              <geom class="look" type="capsule" fromto="0 0 -0.03 0 0 -0.28" size="0.023" material="silver"/>
              <geom class="look" type="ellipsoid" pos="0 0 -0.12" size="0.044 0.037 0.125" material="silver"/>
              <body name="left_ankle_pitch_link" pos="0 -9.4445e-05 -0.30001">
                <inertial mass="0.074" pos="-0.007269 0 0.011137" quat="0.603053 0.369225 0.369225 0.603053" diaginertia="1.89e-05 1.40805e-05 6.9195e-06"/>
                <joint name="left_ankle_pitch" axis="0 1 0" range="-0.87267 0.5236"/>
                <geom class="look" type="sphere" pos="0 0 0" size="0.024" material="motor"/>
                <body name="left_ankle_roll_link" pos="0 0 -0.017558">
                  <inertial mass="0.608" pos="0.026505 0 -0.016425" quat="-0.000481092 0.728482 -0.000618967 0.685065" diaginertia="0.00167218 0.0016161 0.000217621"/>
                  <joint name="left_ankle_roll" axis="1 0 0" range="-0.2618 0.2618"/>
                  <geom name="left_heel_0" class="sole" pos="-0.05 -0.025 -0.03"/>
                  <geom name="left_heel_1" class="sole" pos="-0.05 0.025 -0.03"/>
                  <geom name="left_toe_0" class="sole" pos="0.12 -0.03 -0.03"/>
                  <geom name="left_toe_1" class="sole" pos="0.12 0.03 -0.03"/>
                  <geom class="look" type="box" pos="0.035 0 -0.028" size="0.095 0.034 0.007" material="motor"/>
                  <geom class="look" type="ellipsoid" pos="0.03 0 -0.016" size="0.088 0.031 0.02" material="shell"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
      <body name="right_hip_pitch_link" pos="0 -0.064452 -0.1027">
        <inertial mass="1.35" pos="0.002741 -0.047791 -0.02606" quat="0.954862 -0.293964 0.0302556 -0.030122" diaginertia="0.00181517 0.00153422 0.00116212"/>
        <joint name="right_hip_pitch" axis="0 1 0" range="-2.5307 2.8798"/>
        <geom class="look" type="cylinder" fromto="0 0 0 0 -0.07 0" size="0.047" material="motor"/>
        <body name="right_hip_roll_link" pos="0 -0.052 -0.030465" quat="0.996179 0 -0.0873386 0">
          <inertial mass="1.52" pos="0.029812 0.001045 -0.087934" quat="0.977808 1.97119e-05 0.205576 0.0403793" diaginertia="0.00254986 0.00241169 0.00148755"/>
          <joint name="right_hip_roll" axis="1 0 0" range="-2.9671 0.5236"/>
          <geom class="look" type="capsule" fromto="0.01 0 -0.01 0.025 0 -0.11" size="0.044" material="silver"/>
          <body name="right_hip_yaw_link" pos="0.025001 0 -0.12412">
            <inertial mass="1.702" pos="-0.057709 0.010981 -0.15078" quat="0.751181 0.223482 0.15832 0.600598" diaginertia="0.00776166 0.00717575 0.00160139"/>
            <joint name="right_hip_yaw" axis="0 0 1" range="-2.7576 2.7576"/>
            <geom name="right_thigh" class="limb" type="capsule" fromto="0 0 0.1 -0.07 0 -0.16" size="0.045"/>
            <geom class="look" type="capsule" fromto="0 0 0 -0.065 0 -0.15" size="0.046" material="silver"/>
            <body name="right_knee_link" pos="-0.078273 -0.0021489 -0.17734" quat="0.996179 0 0.0873386 0">
              <inertial mass="1.932" pos="0.005457 -0.003964 -0.12074" quat="0.923439 0.0345276 0.0116333 -0.382012" diaginertia="0.011374 0.0112843 0.00146452"/>
              <joint name="right_knee" axis="0 1 0" range="-0.087267 2.8798"/>
              <geom name="right_shin" class="limb" type="capsule" fromto="0 0 0 0 0 -0.26" size="0.035"/>
              <geom class="look" type="cylinder" fromto="0 -0.04 0 0 0.04 0" size="0.042" material="motor"/>
              <geom class="look" type="capsule" fromto="0 0 -0.03 0 0 -0.28" size="0.023" material="silver"/>
              <geom class="look" type="ellipsoid" pos="0 0 -0.12" size="0.044 0.037 0.125" material="silver"/>
              <body name="right_ankle_pitch_link" pos="0 9.4445e-05 -0.30001">
                <inertial mass="0.074" pos="-0.007269 0 0.011137" quat="0.603053 0.369225 0.369225 0.603053" diaginertia="1.89e-05 1.40805e-05 6.9195e-06"/>
                <joint name="right_ankle_pitch" axis="0 1 0" range="-0.87267 0.5236"/>
                <geom class="look" type="sphere" pos="0 0 0" size="0.024" material="motor"/>
                <body name="right_ankle_roll_link" pos="0 0 -0.017558">
                  <inertial mass="0.608" pos="0.026505 0 -0.016425" quat="0.000481092 0.728482 0.000618967 0.685065" diaginertia="0.00167218 0.0016161 0.000217621"/>
                  <joint name="right_ankle_roll" axis="1 0 0" range="-0.2618 0.2618"/>
                  <geom name="right_heel_0" class="sole" pos="-0.05 -0.025 -0.03"/>
                  <geom name="right_heel_1" class="sole" pos="-0.05 0.025 -0.03"/>
                  <geom name="right_toe_0" class="sole" pos="0.12 -0.03 -0.03"/>
                  <geom name="right_toe_1" class="sole" pos="0.12 0.03 -0.03"/>
                  <geom class="look" type="box" pos="0.035 0 -0.028" size="0.095 0.034 0.007" material="motor"/>
                  <geom class="look" type="ellipsoid" pos="0.03 0 -0.016" size="0.088 0.031 0.02" material="shell"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position name="left_hip_pitch" joint="left_hip_pitch" kp="100" kv="2" forcerange="-88 88"/>
    <position name="left_hip_roll" joint="left_hip_roll" kp="100" kv="2" forcerange="-139 139"/>
    <position name="left_hip_yaw" joint="left_hip_yaw" kp="100" kv="2" forcerange="-88 88"/>
    <position name="left_knee" joint="left_knee" kp="150" kv="4" forcerange="-139 139"/>
    <position name="left_ankle_pitch" joint="left_ankle_pitch" kp="40" kv="2" forcerange="-50 50"/>
    <position name="left_ankle_roll" joint="left_ankle_roll" kp="40" kv="2" forcerange="-50 50"/>
    <position name="right_hip_pitch" joint="right_hip_pitch" kp="100" kv="2" forcerange="-88 88"/>
    <position name="right_hip_roll" joint="right_hip_roll" kp="100" kv="2" forcerange="-139 139"/>
    <position name="right_hip_yaw" joint="right_hip_yaw" kp="100" kv="2" forcerange="-88 88"/>
    <position name="right_knee" joint="right_knee" kp="150" kv="4" forcerange="-139 139"/>
    <position name="right_ankle_pitch" joint="right_ankle_pitch" kp="40" kv="2" forcerange="-50 50"/>
    <position name="right_ankle_roll" joint="right_ankle_roll" kp="40" kv="2" forcerange="-50 50"/>
  </actuator>
  <keyframe>
    <key name="default" qpos="0 0 0.793 1 0 0 0 -0.1 0 0 0.3 -0.2 0 -0.1 0 0 0.3 -0.2 0"/>
  </keyframe>
</mujoco>
