# The fleet app's folders: production gets only a commit at which staging has been healthy.
# Each cluster is registered in Argo CD under its folder's name. docs/gitops.md says what else it needs.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: rke2-upgrade-staging
  namespace: argocd
spec:
  goTemplate: true
  generators:
    - list:
        elements: [{cluster: staging}]
  # This makes the ApplicationSet's status say at which commit its Application is healthy.
  strategy:
    type: RollingSync
    rollingSync:
      steps:
        - matchExpressions: [{key: ring, operator: In, values: [staging]}]
  syncPolicy:
    preserveResourcesOnDeletion: true
  template:
    metadata:
      # Exactly the cluster's name, or the generator below overlooks it.
      name: '{{.cluster}}'
      labels: {ring: staging}
    spec:
      project: default
      source:
        repoURL: https://git.example.com/platform/clusters.git
        targetRevision: main
        path: 'dist/{{.cluster}}'
      destination:
        name: '{{.cluster}}'
      syncPolicy:
        automated: {prune: true}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: rke2-upgrade-staging-status
  namespace: argocd
data:
  apiVersion: argoproj.io/v1alpha1
  kind: applicationsets
  statusListKey: applicationStatus
  matchKey: application
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: rke2-upgrade-production
  namespace: argocd
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - matrix:
        generators:
          - clusterDecisionResource:
              configMapRef: rke2-upgrade-staging-status
              name: rke2-upgrade-staging
              requeueAfterSeconds: 20
          - list:
              elements: [{cluster: production}]
      selector:
        matchLabels: {status: Healthy}
  # While staging is not healthy nothing is generated, and production stays at its commit.
  syncPolicy:
    applicationsSync: create-update
    preserveResourcesOnDeletion: true
  template:
    metadata:
      name: 'rke2-upgrade-{{.cluster}}'
    spec:
      project: default
      source:
        repoURL: https://git.example.com/platform/clusters.git
        targetRevision: '{{.targetRevisions | trimAll "[]"}}'
        path: 'dist/{{.cluster}}'
      destination:
        name: '{{.cluster}}'
      syncPolicy:
        automated: {prune: true, selfHeal: true}
