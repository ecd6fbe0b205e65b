# One cluster's folder from the fleet app. Add the Plan health check to argocd-cm too: docs/gitops.md.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: rke2-upgrade
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/clusters.git
    targetRevision: main
    path: dist/staging
  destination:
    server: https://kubernetes.default.svc
  syncPolicy:
    # Add no PruneLast and no wave after the Plans': either makes a sync wait for the whole rollout,
    # and with it the commit that would pause or correct that rollout.
    automated:
      prune: true
      selfHeal: true
