import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['static/uplot'] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: ['error', 'always', { null: 'ignore' }],
      'no-eval': 'error',
      'no-implied-eval': 'error',
      'no-new-func': 'error',
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({ property, message: 'Text stays text: use dom.js.' })),
      ],
    },
  },
  { files: ['static/js/**'], languageOptions: { globals: { ...globals.browser, uPlot: 'readonly' } } },
  { files: ['test/**'], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
