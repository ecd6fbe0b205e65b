import { printable } from '../rules/wording';

export interface FileFault {
  readonly file: string;
  /** Absent if the fault is the file's as a whole. */
  readonly line?: number;
  readonly message: string;
}

/** Thrown before anything is written, with every fault in every file. */
export class FleetError extends Error {
  declare readonly faults: readonly FileFault[];

  constructor(faults: readonly FileFault[]) {
    super(
      [
        'The fleet has mistakes, and nothing was written:',
        ...faults.map(
          ({ file, line, message }) => `  ${file}${line ? `:${line}` : ''}: ${message}`,
        ),
      ]
        .map(printable)
        .join('\n'),
    );
    // Not enumerable, or Node.js would print each fault a second time.
    Object.defineProperties(this, { name: { value: 'FleetError' }, faults: { value: faults } });
  }
}
