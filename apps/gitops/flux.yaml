# Staging before production, from one Flux that holds a kubeconfig for each. For a single cluster that runs
# its own Flux, keep the first two objects and remove kubeConfig.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: clusters
  namespace: flux-system
spec:
  url: https://git.example.com/platform/clusters.git
  ref: {branch: main}
  interval: 20s
---
# Flux applies nothing new while it waits for health, so it waits 30 s at a time. It is not Ready until the
# last node has settled.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: rke2-upgrade-staging
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: clusters}
  path: dist/staging
  kubeConfig:
    secretRef: {name: staging-kubeconfig}
  prune: true
  interval: 5m
  retryInterval: 10s
  timeout: 30s
  wait: true
  healthCheckExprs:
    - apiVersion: upgrade.cattle.io/v1
      kind: Plan
      failed: has(status.conditions) && status.conditions.exists(c, c.status == 'False' && (c.type in ['Validated', 'LatestResolved'] || (has(c.reason) && c.reason in ['JobFailed', 'Halted'] && (!has(spec.version) || (has(status.latestVersion) && status.latestVersion == spec.version.replace('+', '-'))))))
      current: (!has(spec.version) || (has(status.latestVersion) && status.latestVersion == spec.version.replace('+', '-'))) && has(status.conditions) && status.conditions.exists(c, c.type == 'Complete' && c.status == 'True')
---
# Everything but the Plans. It depends on nothing, so that a pause never waits for staging.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: rke2-upgrade-production-setup
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: clusters}
  path: dist/production/setup
  kubeConfig:
    secretRef: {name: production-kubeconfig}
  prune: true
  interval: 5m
  retryInterval: 10s
---
# The version reaches production only once staging is Ready at the same commit.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: rke2-upgrade-production
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: clusters}
  path: dist/production/plans
  kubeConfig:
    secretRef: {name: production-kubeconfig}
  prune: true
  interval: 5m
  retryInterval: 10s
  dependsOn:
    - name: rke2-upgrade-staging
    - name: rke2-upgrade-production-setup
  timeout: 30s
  wait: true
  healthCheckExprs:
    - apiVersion: upgrade.cattle.io/v1
      kind: Plan
      failed: has(status.conditions) && status.conditions.exists(c, c.status == 'False' && (c.type in ['Validated', 'LatestResolved'] || (has(c.reason) && c.reason in ['JobFailed', 'Halted'] && (!has(spec.version) || (has(status.latestVersion) && status.latestVersion == spec.version.replace('+', '-'))))))
      current: (!has(spec.version) || (has(status.latestVersion) && status.latestVersion == spec.version.replace('+', '-'))) && has(status.conditions) && status.conditions.exists(c, c.type == 'Complete' && c.status == 'True')
