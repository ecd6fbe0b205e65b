import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './synth';

export const PAGES = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`),
];

export const readPage = (page: string) => readFileSync(join(ROOT, page), 'utf8');

export const samplesIn = (page: string) =>
  [...readPage(page).matchAll(/^( *)```(\w*)\n([^]*?)^\1```$/gm)].map(
    ([, indent, language, code]) => ({
      page,
      language,
      code: code.replace(new RegExp(`^${indent}`, 'gm'), ''),
    }),
  );

export const commandsIn = (page: string) =>
  samplesIn(page)
    .filter(({ language }) => language === 'sh')
    .map(({ code }) => code);
