import type { Case } from './index.ts';

export const gitCases: Case[] = [
  {
    name: 'a commit carries the person’s name',
    does: 'git commit -q --allow-empty -m x && git log -1 --format="%an <%ae>"',
    shows: 'Ada Person <ada@home.example>',
  },
  {
    name: 'the global ignore file applies',
    does: 'touch a.swp b.txt; git status --short',
    shows: /^\?\? b.txt\n\nexit 0/,
  },
];
