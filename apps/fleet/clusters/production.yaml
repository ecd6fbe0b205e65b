# yaml-language-server: $schema=../../../lib/fleet/cluster.schema.json
pools:
  - name: canary
    nodeLabel: {key: tier, values: [canary]}
    soak: 1h
window:
  days: [saturday]
  start: '22:00'
  end: '04:00'
  timeZone: Europe/Paris
