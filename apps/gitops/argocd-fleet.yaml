# The fleet app's folders: staging first, then production. Each cluster is registered in Argo CD under its
# folder's name. It needs progressive syncs and the Plan health check: docs/gitops.md.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: rke2-upgrade
  namespace: argocd
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - list:
        elements:
          - {cluster: staging, ring: staging}
          - {cluster: production, ring: production}
  strategy:
    type: RollingSync
    rollingSync:
      steps:
        - matchExpressions: [{key: ring, operator: In, values: [staging]}]
        - matchExpressions: [{key: ring, operator: In, values: [production]}]
          maxUpdate: 25%
  # Taking a cluster off the list must not remove its gate in mid-rollout.
  syncPolicy:
    preserveResourcesOnDeletion: true
  template:
    metadata:
      name: 'rke2-upgrade-{{.cluster}}'
      labels:
        ring: '{{.ring}}'
    spec:
      project: default
      source:
        repoURL: https://git.example.com/platform/clusters.git
        targetRevision: main
        path: 'dist/{{.cluster}}'
      destination:
        name: '{{.cluster}}'
      # The ApplicationSet starts each sync itself, and takes only `prune` from this.
      syncPolicy:
        automated:
          prune: true
