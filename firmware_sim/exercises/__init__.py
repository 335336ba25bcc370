"""Simulated search-and-rescue exercises, with the true team and activity of every fix."""

from firmware_sim.exercises.gps import degrade
from firmware_sim.exercises.improvised import Style, random_exercise
from firmware_sim.exercises.walkers import ACTIVITIES, Exercise, Gait, Party

__all__ = ["ACTIVITIES", "Exercise", "Gait", "Party", "Style", "degrade", "random_exercise"]
