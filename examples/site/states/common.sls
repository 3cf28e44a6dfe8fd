{% from 'map.jinja' import folder %}

site-folder:
  file.directory:
    - name: {{ folder | yaml_encode }}
    - makedirs: True

motd:
  file.managed:
    - name: {{ (folder ~ '/motd') | yaml_encode }}
    - contents_pillar: motd
    - require:
      - file: site-folder
