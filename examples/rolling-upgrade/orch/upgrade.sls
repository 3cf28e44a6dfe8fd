{#- One agent at a time: leave the pool, upgrade, report healthy, join the pool. #}
{%- set folder = pillar.get('folder', '/srv/app') %}
{%- set given = {'version': pillar['version'] | string, 'folder': folder} %}
{%- set target = pillar.get('target', 'web*') %}
{%- set agents = salt.saltutil.runner('manage.status', tgt=target) %}

{%- for id in agents.up | sort %}

drain {{ id }}:
  salt.state:
    - tgt: {{ id | json }}
    - sls: [app.drained]
    - pillar: {{ given | json }}
    - failhard: true

upgrade {{ id }}:
  salt.state:
    - tgt: {{ id | json }}
    - sls: [app]
    - pillar: {{ given | json }}
    - failhard: true

# The event may come before this step begins. It is seen all the same.
await {{ id }}:
  salt.wait_for_event:
    - name: app/healthy
    - id_list: [{{ id | json }}]
    - timeout: 120
    - require:
      - salt: upgrade {{ id }}
    - failhard: true

serve {{ id }}:
  salt.function:
    - name: file.touch
    - tgt: {{ id | json }}
    - arg: [{{ [folder, id, 'in-pool'] | join('/') | json }}]
    - failhard: true
{%- endfor %}

{#- A host that is down keeps the old version, so the roll is not complete. #}
{%- for id in agents.down | sort %}

upgrade {{ id }}:
  test.fail_without_changes:
    - comment: {{ (id ~ ' is down, and was not upgraded.') | json }}
{%- endfor %}

{%- if not agents.up and not agents.down %}

upgrade:
  test.fail_without_changes:
    - comment: {{ ('No agent matches ' ~ target ~ '.') | json }}
{%- endif %}
