interface Embedded {
  readonly gate: string;
  readonly windowsJob: string;
  readonly windowsSwap: string;
}

/** The programs that travel in the manifests. The build writes the file, after tsc, and a bundler takes it along. */
// eslint-disable-next-line @typescript-eslint/no-require-imports
export const EMBEDDED = require('#embedded') as Embedded;
