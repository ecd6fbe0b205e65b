import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

export default defineConfig(
  { ignores: ['imports', 'build', 'dist', '.cache'] },
  js.configs.recommended,
  ts.configs.recommended,
  { rules: { 'no-nested-ternary': 'error' } },
  {
    files: ['lib/**/*.ts', 'apps/**/*.ts'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
  },
  {
    files: ['lib/rules/**/*.ts'],
    rules: {
      'no-restricted-imports': [
        'error',
        {
          patterns: [
            {
              regex: '^(?!\\.|valibot$)|/(cli|constructs|files|fleet|gate|kube|tooling)/',
              message: 'Rules are pure: they import only each other, and valibot.',
            },
          ],
        },
      ],
      'no-restricted-properties': [
        'error',
        { object: 'Date', property: 'now', message: 'Rules are given the time.' },
      ],
    },
  },
  { files: ['test/**/*.ts'], rules: { '@typescript-eslint/no-explicit-any': 'off' } },
);
