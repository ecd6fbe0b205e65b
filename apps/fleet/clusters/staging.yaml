# yaml-language-server: $schema=../../../lib/fleet/cluster.schema.json
agents:
  concurrency: 50%
