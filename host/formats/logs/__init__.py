"""Logs that devices and simulators write: GPX, NMEA, ROS 2 bags and RoboCup games."""
