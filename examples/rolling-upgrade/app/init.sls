# A file stands in for the package, and an event for the service's own report.
installed version:
  file.managed:
    - name: {{ pillar.folder }}/{{ grains.id }}/version
    - contents: {{ pillar.version | json }}
    - makedirs: true

app/healthy:
  event.send:
    - require:
      - file: installed version
