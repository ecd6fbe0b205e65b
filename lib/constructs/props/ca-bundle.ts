import { X509Certificate } from 'node:crypto';
import * as v from 'valibot';

const LIMIT_BYTES = 4 * 1024 * 1024;
const BEGIN = '-----BEGIN CERTIFICATE-----';
const END = '-----END CERTIFICATE-----';
const NOT_PEM = `give the text of a PEM file, with ${BEGIN} blocks`;

/** The certificates without the comments between them, or what is wrong. */
function readBundle(pem: string): string[] | string {
  if (pem.length > LIMIT_BYTES)
    return 'the limit is 4 MiB; keep only the roots that the channel and the proxy need';
  if (/-----BEGIN [A-Z0-9 ]*PRIVATE KEY/.test(pem))
    return 'it holds a private key, which would be committed to Git; keep only the certificates';
  const blocks = pem.split(BEGIN).slice(1);
  if (blocks.length === 0) return NOT_PEM;
  const certificates: string[] = [];
  for (const block of blocks) {
    try {
      certificates.push(
        new X509Certificate(
          Buffer.from(block.slice(0, Math.max(0, block.indexOf(END))), 'base64'),
        ).toString(),
      );
    } catch {
      return `certificate ${certificates.length + 1} is damaged or cut short; export it again as PEM`;
    }
  }
  return certificates;
}

/** A fleet shares one bundle, and parsing it is most of a cluster's cost. */
let last: { readonly pem: string; readonly result: string[] | string } | undefined;

export const caBundle = v.pipe(
  v.string(NOT_PEM),
  v.rawTransform(({ dataset: { value: pem }, addIssue, NEVER }) => {
    if (last?.pem !== pem) last = { pem, result: readBundle(pem) };
    if (Array.isArray(last.result)) return last.result;
    addIssue({ message: last.result });
    return NEVER;
  }),
);
