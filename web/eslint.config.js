import js from '@eslint/js';
import globals from 'globals';

const markupSinks = ['innerHTML', 'outerHTML', 'insertAdjacentHTML'];

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: 'error',
      'max-len': ['error', 120],
      'no-eval': 'error',
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
      'no-restricted-properties': [
        'error',
        ...markupSinks.map((property) => ({ property, message: 'Names from a recording must stay text.' })),
      ],
    },
  },
  { files: ['test/**'], languageOptions: { globals: globals.node } },
];
