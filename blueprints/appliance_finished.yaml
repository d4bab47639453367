blueprint:
  name: Tell me when the washer is done
  description: Says when an appliance that edged knows has finished, with the energy and the cost of that use.
  domain: automation
  homeassistant:
    min_version: 2024.12.0
  input:
    finished:
      name: Appliance
      description: Its "finished" event
      selector:
        entity:
          filter:
            domain: event
            integration: mqtt
    actions:
      name: What to do
      description: Use {{ message }} for the text, as in a notification to your phone.
      default:
        - action: persistent_notification.create
          data:
            message: "{{ message }}"
      selector:
        action:

triggers:
  - trigger: state
    entity_id: !input finished
    not_from: unavailable  # after a restart, the last event comes back
    not_to: [unavailable, unknown]

conditions:
  - alias: It is a new use, and not the same one delivered twice
    condition: template
    value_template: >-
      {{ trigger.from_state is not none and trigger.to_state is not none
         and trigger.from_state.attributes.get('end') != trigger.to_state.attributes.get('end') }}

actions:
  - variables:
      message: >-
        {% set use = trigger.to_state.attributes -%}
        {{ use.name }} has finished: {{ '%.2f' | format(use.kwh) }} kWh
        {%- if use.cost is not none %}, {{ ('%.2f %s' | format(use.cost, use.currency)) | trim }}{% endif %}.
  - sequence: !input actions

mode: queued
