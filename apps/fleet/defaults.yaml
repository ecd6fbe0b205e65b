# yaml-language-server: $schema=../../lib/fleet/cluster.schema.json
version: v1.34.10+rke2r1
agents:
  concurrency: 20%
