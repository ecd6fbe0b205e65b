/**
 * Plan health for Argo CD and Flux. A Plan has no `observedGeneration`, so each compares the version in the spec with
 * the one in the status: otherwise the last rollout's `Complete` would pass for the new one's.
 */

const LUA = `local health = { status = "Progressing", message = "Waiting for system-upgrade-controller" }
local status = obj.status or {}
local conditions = {}
for _, condition in ipairs(status.conditions or {}) do conditions[condition.type] = condition end

for _, name in ipairs({ "Validated", "LatestResolved" }) do
  local condition = conditions[name]
  if condition ~= nil and condition.status == "False" then
    return { status = "Degraded", message = condition.message or name }
  end
end

local wanted = obj.spec.version
if wanted ~= nil and (string.gsub(wanted, "[+]", "-")) ~= status.latestVersion then return health end

local gate = conditions.Settled
if gate ~= nil and gate.reason == "Halted" then return { status = "Degraded", message = gate.message } end

local complete = conditions.Complete
if complete == nil then return health end
if complete.status == "True" then return { status = "Healthy", message = status.latestVersion } end
if complete.reason == "JobFailed" then return { status = "Degraded", message = complete.message } end
health.message = "Rolling out " .. (status.latestVersion or "the channel's version") .. "; rke2-rollout status says more"
if gate ~= nil and gate.status == "False" and gate.message ~= nil then health.message = gate.message end
return health
`;

/** Entries for the `data` of Argo CD's `argocd-cm` ConfigMap. */
export const ARGO_CD_PLAN_HEALTH: Readonly<Record<string, string>> = {
  'resource.customizations.health.upgrade.cattle.io_Plan': LUA,
  // For string.gsub.
  'resource.customizations.useOpenLibs.upgrade.cattle.io_Plan': 'true',
};

const hasCondition = (test: string): string =>
  `has(status.conditions) && status.conditions.exists(c, ${test})`;
const STATUS_IS_CURRENT =
  "(!has(spec.version) || (has(status.latestVersion) && status.latestVersion == spec.version.replace('+', '-')))";

/** An entry for a Flux Kustomization's `spec.healthCheckExprs`. */
export const FLUX_PLAN_HEALTH = {
  apiVersion: 'upgrade.cattle.io/v1',
  kind: 'Plan',
  failed: hasCondition(
    `c.status == 'False' && (c.type in ['Validated', 'LatestResolved'] || (has(c.reason) && c.reason in ['JobFailed', 'Halted'] && ${STATUS_IS_CURRENT}))`,
  ),
  current: `${STATUS_IS_CURRENT} && ${hasCondition("c.type == 'Complete' && c.status == 'True'")}`,
} as const;

/** The same two, for the languages that have no constants outside a class. */
export class PlanHealth {
  /** Entries for the `data` of Argo CD's `argocd-cm` ConfigMap. */
  static readonly ARGO_CD: Record<string, string> = ARGO_CD_PLAN_HEALTH;
  /** An entry for a Flux Kustomization's `spec.healthCheckExprs`. */
  static readonly FLUX: Record<string, string> = FLUX_PLAN_HEALTH;

  private constructor() {}
}
