{% set brine = pillar['brine'] %}
{% set settings = salt['file.dirname'](opts['conf_file']) %}

brine:
  pkg.installed:
    - sources:
      - brine: salt://brine/{{ brine['packages'][grains['osarch']] }}

/etc/default/brine-agent:
  file.managed:
    - mode: '0600'
    - show_changes: False
    - contents: |
        BRINE_JOIN={{ brine['token'] }}
        BRINE_CONFIG_DIR={{ settings }}
        BRINE_PIDFILE=/run/brine-agent.pid
    - require:
      - pkg: brine

brine-agent:
  service.running:
    - enable: True
    - watch:
      - file: /etc/default/brine-agent
