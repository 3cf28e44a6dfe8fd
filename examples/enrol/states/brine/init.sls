{% set brine = pillar['brine'] %}
{% set settings = salt['file.dirname'](opts['conf_file']) %}

{% if opts.get('startup_states') or opts.get('master_finger') and not opts.get('brine_finger') %}

brine-settings:
  test.fail_without_changes:
    - comment: The agent would repeat startup_states, or refuse master_finger without brine_finger. Change the minion's settings first.

{% else %}

brine:
  pkg.installed:
    - sources:
      - brine: salt://brine/{{ brine['packages'][grains['osarch']] }}

# Only before the first start, so that schedules that you enable later stay on.
leave-schedules-to-salt:
  cmd.run:
    - name: brine call -c {{ settings }} --local schedule.disable
    - creates: /etc/default/brine-agent
    - require:
      - pkg: brine

/etc/default/brine-agent:
  file.managed:
    - mode: '0600'
    - show_changes: False
    - contents: |
        BRINE_JOIN={{ brine['token'] }}
        BRINE_CONFIG_DIR={{ settings }}
        BRINE_PIDFILE=/run/brine-agent.pid
    - require:
      - cmd: leave-schedules-to-salt

brine-agent:
  service.running:
    - enable: True
    - watch:
      - file: /etc/default/brine-agent

{% endif %}
