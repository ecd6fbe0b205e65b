import * as v from 'valibot';
import { WEBHOOK_FORMATS } from '../../../rules/history/messages';
import { oneOf, text } from '../combinators';
import { optional, options, required } from '../declare';
import * as value from '../values';
import { secretKey } from './proxy';

export const clusterName = text(
  /^[^\p{Cc}]{1,253}$/u,
  "use one line of text, such as 'production-eu'",
);

const urlInSecret = v.lazy((input) =>
  typeof input === 'string'
    ? v.never("keep the URL in a Secret, and give { secretName: 'slack', key: 'url' }")
    : secretKey,
);

export const webhook = options('Webhook', {
  url: required(urlInSecret, { summary: 'The Secret that holds the URL.' }),
  format: optional(oneOf(WEBHOOK_FORMATS), {
    summary: "Slack's incoming-webhook format, or plain JSON.",
    default: 'json',
  }),
});

export const monitoring = options('MonitoringOptions', {
  labels: optional(value.labels, {
    summary:
      "For the PodMonitor and the PrometheusRule. kube-prometheus-stack wants its Helm release's name.",
    default: { release: 'kube-prometheus-stack' },
  }),
});
