# Settings for edged. docs/reference/configuration.md has every key. `edged check` tests them.

home:
  id: home                    # lower-case letters, digits and _; part of every topic and series, so keep it
  timezone: Europe/London

state_dir: /var/lib/edged     # the library, the database and the recordings

nodes:
  emontx:
    serial: /dev/ttyUSB0      # better a name from /dev/serial/by-id, which `edged check` lists
    # mqtt: emon/emontx       # instead, if emonHub holds the port
  # dryer: {mqtt: zigbee2mqtt/dryer}    # a smart plug; it needs the `mqtt` section

channels:
  grid: [emontx.1]            # node.clamp; several are summed; -emontx.1 for a reversed clamp
  # solar: [emontx.2]
  # plugs: {heat_pump: emontx.3, dryer: dryer}

# mqtt:
#   host: localhost
#   username: emonpi
#   password_file: mqtt.password

# influxdb:
#   url: http://localhost:8086
#   database: edged
#   password_file: influxdb.token

# web:                        # without this, the page is at http://127.0.0.1:8230, for this machine alone
#   host: 0.0.0.0
#   password_file: page.password

# billing:
#   day: 1
#   currency: GBP
#   tariffs:
#     - price_per_kwh: 0.27
#       standing_per_day: 0.53
#       bands:
#         - {name: night, start: "00:30", end: "05:30", price_per_kwh: 0.09}
