import { create } from 'zustand';
import { createJSONStorage, persist } from 'zustand/middleware';
import type { BackendName } from '../../electron/contract/backends.ts';
import type { WorkspaceKind } from '../../electron/contract/boxes.ts';
import type { Extras } from './MoreOptions.tsx';

/** What the person has filled in. Whatever is absent follows their settings and recent projects. */
export interface Filled {
  /** A folder that may not be among the recent ones. */
  chosen?: string;
  project?: string;
  profileName?: string;
  task?: string;
  command?: string;
  conversation?: string;
  wanted?: WorkspaceKind | 'worktree';
  forks?: number;
  tasks?: string[];
  extras?: Extras;
  bare?: boolean;
  /** By project. */
  images?: Record<string, string>;
  backend?: BackendName;
  remote?: string;
}

/** Outlives the screen until a box starts: going to look at another box, adding a key or reloading must not lose a long task. */
export const useForm = create<Filled>()(
  persist((): Filled => ({}), { name: 'new-box', storage: createJSONStorage(() => sessionStorage) }),
);
