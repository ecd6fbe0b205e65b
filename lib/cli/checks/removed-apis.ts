import { finding, type Finding } from '../finding';

const FIX =
  'Move that client or manifest to the newer API version. The audit log marks its requests with k8s.io/deprecated.';

/** The labels of each series of a metric, in Prometheus's text format. */
function seriesOf(metrics: string, name: string): Record<string, string | undefined>[] {
  return [...metrics.matchAll(new RegExp(`^${name}\\{(.*)\\} `, 'gm'))].map(([, labels = '']) =>
    Object.fromEntries(
      [...labels.matchAll(/(\w+)="([^"]*)"/g)].map(([, key = '', value]) => [key, value]),
    ),
  );
}

/** APIs that the API server has served since it started, and that a minor on the way removes. */
export function* removedApis(
  metrics: string,
  crosses: (minor: number) => boolean,
): Iterable<Finding> {
  for (const { group, version, resource, subresource, removed_release: removedIn = '' } of seriesOf(
    metrics,
    'apiserver_requested_deprecated_apis',
  )) {
    // RKE2 itself reads PodSecurityPolicies, and so has this command.
    if (
      subresource ||
      resource === 'podsecuritypolicies' ||
      !crosses(Number(removedIn.split('.')[1]))
    )
      continue;
    const verbs = seriesOf(metrics, 'apiserver_request_total')
      .filter((one) => one.group === group && one.version === version && one.resource === resource)
      .map(({ verb }) => verb);
    const api = `${resource} in ${group ? `${group}/` : ''}${version}`;
    yield verbs.length > 0 && verbs.every((verb) => verb === 'LIST' || verb === 'WATCH')
      ? finding(
          'removed-api-watched',
          `Something watches ${api}, which v${removedIn} removes. It may be only Kubernetes' own garbage collector.`,
          FIX,
        )
      : finding(
          'removed-api',
          `Something has used ${api} since the API server started, and v${removedIn} removes it.`,
          FIX,
        );
  }
}
