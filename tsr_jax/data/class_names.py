"""Classes are matched by name: when two spellings are one class, and the benchmarks' names."""

import collections
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Int

from tsr_jax.data.files import fold, natural_order

# Position is the publisher's class id. The Belgian and Chinese names are model-labelled.
GTSRB = """
    speed_limit_20 speed_limit_30 speed_limit_50 speed_limit_60 speed_limit_70 speed_limit_80
    end_speed_limit_80 speed_limit_100 speed_limit_120 no_overtaking no_overtaking_trucks
    priority_next_junction priority_road give_way stop no_vehicles no_trucks no_entry danger
    curve_left curve_right double_curve_left uneven_road slippery_road road_narrows_right
    road_works traffic_signals pedestrians children cyclists ice_snow wild_animals end_all_limits
    turn_right turn_left ahead_only ahead_or_right ahead_or_left keep_right keep_left roundabout
    end_no_overtaking end_no_overtaking_trucks
""".split()
BTSC = """
    uneven_road speed_hump slippery_road curve_left curve_right double_curve_left
    double_curve_right children cyclists cattle road_works traffic_signals level_crossing_barriers
    danger road_narrows road_narrows_left road_narrows_right priority_next_junction
    junction_priority_right give_way give_way_oncoming stop no_entry no_bicycles weight_limit
    no_trucks width_limit height_limit no_vehicles no_left_turn no_right_turn no_overtaking
    speed_limit_mixed shared_path ahead_only mandatory_direction_mixed ahead_or_right roundabout
    cycle_path segregated_path no_parking no_stopping no_parking_days_1_15 no_parking_days_16_31
    priority_over_oncoming parking parking_disabled parking_cars parking_trucks parking_buses
    parking_pavement living_street end_living_street one_way dead_end end_road_works
    pedestrian_crossing cycle_crossing parking_direction speed_hump_here end_priority_road
    priority_road
""".split()
TSRD = """
    speed_limit_5 speed_limit_15 speed_limit_30 speed_limit_40 speed_limit_50 speed_limit_60
    speed_limit_70 speed_limit_80 no_ahead_or_left no_ahead_or_right no_ahead no_left_turn
    no_left_or_right_turn no_right_turn no_overtaking no_u_turn no_motor_vehicles no_horn
    end_speed_limit_40 end_speed_limit_50 ahead_or_right ahead_only turn_left turn_left_or_right
    turn_right keep_left keep_right roundabout motor_vehicles_only sound_horn cycle_path u_turn
    obstacle_pass_either_side traffic_signals danger pedestrians cyclists children curve_right
    curve_left steep_descent steep_ascent slow_down side_road_right side_road_left village
    reverse_curve level_crossing_no_barriers road_works winding_road level_crossing_barriers
    accident_black_spot stop no_vehicles no_stopping no_entry give_way stop_for_inspection
""".split()


def class_key(name: str) -> str:
    """Equal for spellings of one class: `Stop` and `stop`, or `00010`, `10` and `10.0`."""
    number = re.fullmatch(r"0*([0-9]+?)(?:[.,]0+)?", name.strip())
    return number[1] if number else fold(name.strip())


def distinct_classes(labels: Iterable[str]) -> tuple[str, ...]:
    """The classes in natural order, each under its commonest spelling."""
    spellings: dict[str, str] = {}
    for label, _ in collections.Counter(labels).most_common():
        spellings.setdefault(class_key(label), unicodedata.normalize("NFC", label))
    return tuple(spellings[key] for key in sorted(spellings, key=natural_order))


def class_indices(labels: Sequence[str], classes: Sequence[str]) -> Int[np.ndarray, " n"]:
    """Each label's index among the classes, or -1."""
    by_key = {class_key(name): index for index, name in enumerate(classes)}
    by_label = {label: by_key.get(class_key(label), -1) for label in set(labels)}
    return np.array([by_label[label] for label in labels], np.int32)
