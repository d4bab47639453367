"""Readings from serial ports and MQTT, on threads that reconnect by themselves."""
