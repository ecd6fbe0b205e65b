import { readFileSync, statSync } from 'node:fs';
import { decodeBuffer } from 'encoding-sniffer';

/** UTF-8, or what a byte-order mark says: PowerShell's `>` writes UTF-16. Lines end in LF. */
export const decode = (bytes: Buffer): string =>
  decodeBuffer(bytes, { transportLayerEncodingLabel: 'utf-8' }).replace(/\r\n?/g, '\n');

export function readText(path: string, limitMiB: number): string {
  if (statSync(path).size > limitMiB * 2 ** 20)
    throw new Error(`the file is over the limit of ${limitMiB} MiB`);
  return decode(readFileSync(path));
}

/** For YAML that does not parse: a cause that no editor shows, and that the parser's own message points away from. */
export function hiddenSpace(text: string): { line: number; message: string } | undefined {
  const index = text.split('\n').findIndex((line) => /^ *\u00a0|:\u00a0/.test(line));
  return index < 0
    ? undefined
    : {
        line: index + 1,
        message: 'it has a no-break space, as text from a web page does: type a plain space',
      };
}

/** Why a file or folder could not be read, to follow its name. */
export function fileProblem(error: unknown): string {
  const { code, message } = error as NodeJS.ErrnoException;
  return code === 'ENOENT' ? 'no such file or folder' : message;
}
