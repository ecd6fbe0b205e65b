/** Schemas for single values. */
import { isIP } from 'node:net';
import type { Duration } from 'cdk8s';
import * as v from 'valibot';
import { DURATION_PATTERN, parseDuration } from '../../rules/amounts';
import { asRelease, RELEASE_PATTERN } from '../../rules/versions/version';
import { canonicalTimeZone, parseTime, TIME_PATTERN } from '../../rules/schedule/window';
import {
  either,
  filledList,
  isCollection,
  isPlainObject,
  text,
  vetted,
  wholeNumber,
} from './combinators';
import { typedAs } from './declare';

const DNS_LABEL = '[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?';
const LABEL_NAME = '[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?';
const REGISTRY_HOST = '([A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9])?|\\[[0-9A-Fa-f:]+\\])(:\\d+)?';
const PATH_PART = '[a-z0-9]+((\\.|__?|-+)[a-z0-9]+)*';
const IMAGE_PATTERN = new RegExp(
  `^(${REGISTRY_HOST}/)?${PATH_PART}(/${PATH_PART})*(:\\w[-\\w.]{0,127})?(@sha256:[0-9a-f]{64})?$`,
);
const CHANNEL_NAME = /^(stable|latest|testing|v1\.\d+)$/;

export const dnsLabel = text(
  new RegExp(`^${DNS_LABEL}$`),
  "use at most 63 lower-case letters, digits and '-', starting and ending with a letter or digit",
);

export const objectName = text(
  new RegExp(`^(?=.{1,253}$)${DNS_LABEL}(\\.${DNS_LABEL})*$`),
  "use at most 253 lower-case letters, digits, '-' and '.', starting and ending with a letter or digit",
);

export const labelKey = text(
  new RegExp(`^(${DNS_LABEL}(\\.${DNS_LABEL})*/)?${LABEL_NAME}$`),
  "use a label key such as 'tier' or 'example.com/tier'",
);

export const labelValue = text(
  new RegExp(`^(${LABEL_NAME})?$`),
  "use a string (in YAML, quote it) of at most 63 letters, digits, '-', '_' and '.'",
);

const LABELS_FIX = "give a plain object of labels, such as { tier: 'web' }";

export const labels = v.lazy((input) => {
  if (isCollection(input)) return v.never(LABELS_FIX);
  // valibot drops these keys without a word, which would widen the selector.
  const dropped =
    isPlainObject(input) && ['constructor', 'prototype'].find((key) => Object.hasOwn(input, key));
  return dropped
    ? v.never(`put the key '${dropped}' in matchExpressions`)
    : v.record(labelKey, labelValue, LABELS_FIX);
});

function versionFix({ input }: { input: unknown }): string {
  const typed = String(input).trim();
  if (typeof input === 'number')
    return "that is a number, and a release has more parts: write it in full, such as 'v1.34.10+rke2r1', or follow a minor with channel: 'v1.34'";
  if (typed.includes('k3s'))
    return `that is a k3s version; use an RKE2 release such as '${typed.replace(/k3s\d*/, 'rke2r1')}'`;
  if (CHANNEL_NAME.test(typed))
    return `that is a channel; write channel: '${typed}', or a release such as 'v1.34.10+rke2r1'`;
  const parts = /^v?(?:1\.)?(\d{2}\.\d+)(?:[+-]rke2r(\d+))?$/.exec(typed);
  return `write the release in full, such as 'v1.${parts?.[1] ?? '34.10'}+rke2r${parts?.[2] ?? 1}'`;
}

export const version = v.pipe(
  v.string(versionFix),
  v.regex(RELEASE_PATTERN, versionFix),
  v.transform(asRelease),
);

/** The output goes to Git, so no URL may carry a login. An unescaped password can hold a `/`, so any `@` counts. */
function urlProblem(
  url: string,
  schemes: readonly string[],
  otherwise: string,
  ifLogin: string,
): string | undefined {
  if (url.includes('@')) return `a login in a URL would be committed to Git; ${ifLogin}`;
  if (/[?#]/.test(url))
    return `a URL's query may be a token, and would be committed to Git; ${ifLogin}`;
  return !/\s/.test(url) &&
    URL.canParse(url) &&
    schemes.some((scheme) => url.startsWith(`${scheme}://`))
    ? undefined
    : otherwise;
}

const CHANNEL_FIX = "use 'stable', 'latest', 'testing', a minor such as 'v1.34', or an http(s) URL";

export const channel = v.pipe(
  v.string(CHANNEL_FIX),
  vetted((name) =>
    CHANNEL_NAME.test(name)
      ? undefined
      : urlProblem(name, ['http', 'https'], CHANNEL_FIX, 'use a channel that needs none'),
  ),
  v.transform((name) =>
    CHANNEL_NAME.test(name) ? `https://update.rke2.io/v1-release/channels/${name}` : name,
  ),
);

const PROXY_FIX = "use a URL such as 'http://proxy.corp:3128'";

export const proxyUrl = v.pipe(
  v.string(PROXY_FIX),
  vetted((url) =>
    urlProblem(
      url,
      ['http', 'https', 'socks5'],
      PROXY_FIX,
      'put the whole URL in a Secret and give { secretName, key }',
    ),
  ),
);

const CIDR_FIX = "use a CIDR such as '10.43.0.0/16', or two with a comma for dual stack";

function isCidr(cidr: string): boolean {
  const [, address = '', bits] = /^(.+)\/(\d+)$/.exec(cidr) ?? [];
  return isIP(address) !== 0 && Number(bits) <= (isIP(address) === 4 ? 32 : 128);
}

export const cidrs = v.pipe(
  v.string(CIDR_FIX),
  v.check((value) => value.split(',').every(isCidr), CIDR_FIX),
);

const DURATION_FIX = "give a duration in h, m or s, such as '90s', '1h30m' or '48h'";
const isDuration = (input: unknown): input is Duration =>
  isPlainObject(input) && typeof input.toMilliseconds === 'function';

const milliseconds: v.GenericSchema<unknown, number> = v.lazy((input) =>
  isDuration(input)
    ? v.pipe(
        v.unknown(),
        v.transform(() => Math.round(input.toMilliseconds({ integral: false }))),
      )
    : v.pipe(
        text(DURATION_PATTERN, DURATION_FIX),
        v.transform((value) => parseDuration(value) ?? 0),
      ),
);

/** In milliseconds. */
export const duration = typedAs('DurationLike', milliseconds);

export const wholeSeconds = v.pipe(
  duration,
  v.check((ms) => ms % 1000 === 0, 'use whole seconds'),
);

export const durationOver = (leastMs: number, fix: string) =>
  v.pipe(
    duration,
    v.check((ms) => ms > leastMs, fix),
  );

const CONCURRENCY_FIX =
  "use a whole number from 1, or a percentage from '1%' to '100%'; to stop the rollout, set paused: true";

export const concurrency = either(
  (input) => typeof input === 'string',
  typedAs('`${number}%`', text(/^([1-9]\d?|100)%$/, CONCURRENCY_FIX)),
  wholeNumber(CONCURRENCY_FIX),
);

export const registry = v.pipe(
  text(
    new RegExp(`^${REGISTRY_HOST}(/${PATH_PART})*/?$`),
    "use a host with an optional port and path, and no scheme, such as 'registry.corp:5000'",
  ),
  v.transform((value) => value.replace(/\/$/, '')),
  vetted((value) =>
    /^([^/]*[.:]|localhost(\/|$))/.test(value)
      ? undefined
      : 'a host with no dot and no port would be read as an account on the default registry; add its domain or port',
  ),
);

const image = text(
  IMAGE_PATTERN,
  "use an image reference such as 'registry.corp/rancher/kubectl:v1.36.2'",
);
const isPinned = (reference: string): boolean =>
  /[:@]/.test(reference.slice(reference.lastIndexOf('/') + 1));

export const taggedImage = v.pipe(
  image,
  vetted((reference) => (isPinned(reference) ? undefined : 'add a tag or a digest')),
);

/** Of a reference that has both a tag and a digest, or only a tag. */
export const tagOf = (reference: string): string | undefined =>
  /:([^/:]+)$/.exec(reference.replace(/@.*/, ''))?.[1];

const releaseImage = v.pipe(
  image,
  vetted((reference) =>
    RELEASE_PATTERN.test(tagOf(reference) ?? '')
      ? undefined
      : "give the release as its tag, such as ':v1.34.10-rke2r1', before any digest",
  ),
);

/** A repository, whose tags are the releases; or references that are each pinned to one release. */
export const releaseImages = either(
  Array.isArray,
  filledList(releaseImage),
  v.pipe(
    image,
    vetted((reference) =>
      isPinned(reference) && !RELEASE_PATTERN.test(tagOf(reference) ?? '')
        ? "remove the tag or digest, which would silently override the version; or give the version's tag before the digest"
        : undefined,
    ),
  ),
);

export const timeOfDay = v.pipe(
  text(TIME_PATTERN, "use a 24-hour time such as '22:00' (in YAML, quote it)"),
  v.transform(parseTime),
);

const ZONE_FIX = "use an IANA time zone such as 'Europe/Paris'";

/** Loading the time zones is slow, and UTC needs none. */
const knownZone = (zone: string): string | undefined =>
  zone === 'UTC' ? zone : canonicalTimeZone(zone);

export const timeZone = v.pipe(
  text(/^[A-Za-z][-+\w/]*$/, ZONE_FIX),
  vetted((zone) => (knownZone(zone) ? undefined : ZONE_FIX)),
  v.transform((zone) => knownZone(zone) ?? zone),
);

const DATES_FIX =
  "use a date such as '2027-12-24', or a range such as '2027-12-20..2028-01-02' with the earlier date first";
const isDate = (date: string): boolean => new Date(date).toJSON()?.startsWith(date) ?? false;

export const blackout = v.pipe(
  text(/^\d{4}-\d\d-\d\d(\.\.\d{4}-\d\d-\d\d)?$/, DATES_FIX),
  vetted((dates) =>
    dates.split('..').every(isDate) && dates.slice(0, 10) <= dates.slice(-10)
      ? undefined
      : DATES_FIX,
  ),
  v.transform((dates) => ({ from: dates.slice(0, 10), to: dates.slice(-10) })),
);
