{% from 'map.jinja' import folder, web %}

include:
  - common

web-config:
  file.managed:
    - name: {{ (folder ~ '/' ~ web.config) | yaml_encode }}
    - source: salt://web/files/web.conf.jinja
    - template: jinja
    - context:
        web: {{ web | json }}
    - require:
      - file: site-folder

# This stands in for a service, which is reloaded only when its settings change.
web-reload:
  cmd.run:
    - name: echo reloaded
    - onchanges:
      - file: web-config
