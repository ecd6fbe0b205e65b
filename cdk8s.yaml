language: typescript
app: node build/apps/all.js
imports:
  - lib/constructs/plan-crd.json
