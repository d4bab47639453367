"""Where results go: InfluxDB, MQTT and files."""
