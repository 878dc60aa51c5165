"""The numbers that tell one walker's style from another."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Gait:
    """One way of walking, in metres, seconds and degrees. The defaults are an ordinary walk."""

    speed: float = 1.3
    stride: float = 1.38  # ground covered in two steps
    stance: float = 0.585  # share of the cycle that a foot spends on the ground
    width: float = 0.075  # from the path to each foot
    toe_out: float = 7
    strike: float = 24  # toes up as the heel lands
    push: float = 60  # heel up as the toes leave
    lift: float = 0.02  # of the swinging foot
    crouch: float = 0.0
    bounce: float = 0.0  # beyond the rise and fall that the legs' length brings
    sway: float = 0.02
    hip_roll: float = 3.5
    hip_twist: float = 5
    chest_twist: float = 5
    chest_roll: float = 1
    lean: float = 2  # of the pelvis
    hunch: float = 2  # of the chest on the pelvis
    look_down: float = 2
    arm_swing: float = 18
    arm_forward: float = -4
    arm_out: float = 6
    elbow: float = 24
    elbow_swing: float = 13
    wrist: float = 0  # droop of the hands


# A line each for the feet, the hips, the upper body and the arms.
# fmt: off
GAITS = {
    "normal": Gait(),
    "march": Gait(
        speed=1.15, stride=1.2, stance=0.56, width=0.09, toe_out=3, strike=6, push=40, lift=0.33,
        hip_roll=1, hip_twist=2, lean=-2,
        chest_twist=6, hunch=-3, look_down=-6,
        arm_swing=48, arm_forward=12, arm_out=7, elbow=10, elbow_swing=4,
    ),
    "sneak": Gait(
        speed=0.75, stride=1.2, stance=0.62, width=0.09, toe_out=9, strike=6, push=48, lift=0.15,
        crouch=0.11, bounce=0.025, sway=0.035, lean=20,
        chest_twist=8, chest_roll=3, hunch=14, look_down=0,
        arm_swing=9, arm_forward=14, arm_out=20, elbow=100, elbow_swing=8, wrist=55,
    ),
    "old": Gait(
        speed=0.5, stride=0.66, stance=0.65, width=0.115, toe_out=15, strike=9, push=26, lift=0.012,
        crouch=0.025, sway=0.035, hip_roll=1.5, hip_twist=2.5, lean=8,
        chest_twist=1.5, chest_roll=3.5, hunch=30, look_down=16,
        arm_swing=6, arm_forward=-14, arm_out=10, elbow=48, elbow_swing=3, wrist=8,
    ),
    "strut": Gait(
        speed=1.3, stride=1.55, stance=0.58, width=0.06, toe_out=15, strike=28, push=64, lift=0.04,
        bounce=0.006, sway=0.03, hip_roll=8, hip_twist=11, lean=-3,
        chest_twist=17, chest_roll=6, hunch=-8, look_down=-8,
        arm_swing=30, arm_forward=-8, arm_out=24, elbow=62, elbow_swing=30, wrist=10,
    ),
}
# fmt: on
