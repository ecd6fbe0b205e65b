export interface FileFault {
  readonly file: string;
  /** Absent if the fault is the file's as a whole. */
  readonly line?: number;
  readonly message: string;
}

/** Thrown before anything is written, with every fault in every file. */
export class FleetError extends Error {
  override readonly name = 'FleetError';

  constructor(readonly faults: readonly FileFault[]) {
    super(['The fleet has mistakes, and nothing was written:', ...faults.map(({ file, line, message }) => `  ${file}${line ? `:${line}` : ''}: ${message}`)].join('\n'));
  }
}
