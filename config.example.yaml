# Settings for edged. docs/reference/configuration.md has every key. `edged check` tests them.

home:
  id: home                    # lower-case letters, digits and _; Home Assistant's ids are made from it, so keep it
  timezone: Europe/London

state_dir: /var/lib/edged     # where edged keeps your appliances and your history

nodes:                        # the devices that measure, each under a name of your choice
  emontx:
    serial: /dev/ttyUSB0      # an emonTx on a cable; `edged check` lists names that survive replugging
    # mqtt: emon/emontx       # or, in place of `serial`, the topic on which emonHub sends it
  # dryer: {mqtt: zigbee2mqtt/dryer}    # a smart plug; a node on MQTT needs the `mqtt` section

channels:                     # which clamp measures what
  grid: [emontx.1]            # clamp 1 of emontx; write -emontx.1 if it is on backwards; several are added up
  # solar: [emontx.2]
  # plugs: {heat_pump: emontx.3, dryer: dryer}    # appliances with a clamp or a plug of their own

# mqtt:                       # the broker, to hear emonHub and plugs, and to send to Home Assistant
#   host: localhost
#   username: emonpi
#   password_file: mqtt.password    # a file beside this one; or write `password:` and the password itself

# influxdb:                   # the database for Grafana
#   url: http://localhost:8086
#   database: edged
#   password_file: influxdb.token

# web:                        # opens the page to the home network; without it, only this machine can see it
#   host: 0.0.0.0
#   password_file: page.password

# billing:
#   day: 1                    # the day of the month on which a bill starts
#   currency: GBP
#   tariffs:
#     - price_per_kwh: 0.27
#       standing_per_day: 0.53
#       bands:                # hours with a price of their own
#         - {name: night, start: "00:30", end: "05:30", price_per_kwh: 0.09}
