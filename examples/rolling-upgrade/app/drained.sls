# The load balancer's health check is taken to look for this file.
{{ pillar.folder }}/{{ grains.id }}/in-pool: file.absent
