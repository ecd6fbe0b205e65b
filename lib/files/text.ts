import { readFileSync, statSync } from 'node:fs';
import { decodeBuffer } from 'encoding-sniffer';

/** UTF-8, or what a byte-order mark says: PowerShell's `>` writes UTF-16. */
export const decode = (bytes: Buffer): string => decodeBuffer(bytes, { transportLayerEncodingLabel: 'utf-8' });

export function readText(path: string, limitMiB: number): string {
  if (statSync(path).size > limitMiB * 2 ** 20) throw new Error(`the file is over the limit of ${limitMiB} MiB`);
  return decode(readFileSync(path));
}

/** Why a file or folder could not be read, to follow its name. */
export function fileProblem(error: unknown): string {
  const { code, message } = error as NodeJS.ErrnoException;
  return code === 'ENOENT' ? 'no such file or folder' : message;
}
