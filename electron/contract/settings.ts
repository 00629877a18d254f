import * as z from 'zod';
import { BACKEND_NAMES } from './backends.ts';
import { WORKSPACE_KINDS } from './boxes.ts';
import { returning } from './method.ts';
import type { Remote } from './remotes.ts';

const settingsSchema = () =>
  z.strictObject({
    theme: z.enum(['system', 'light', 'dark']),
    /** Empty takes the system's monospace font. */
    terminalFont: z.string().max(200),
    terminalFontSize: z.int().min(8).max(32),
    /** The name or path of the program that opens files. Empty takes the first well-known one that is installed. */
    editor: z.string().max(1000),
    /** What New box preselects. The command line does not read these two, so scripts behave alike everywhere. */
    backend: z.enum(BACKEND_NAMES).nullable(),
    workspace: z.enum(WORKSPACE_KINDS),
    /** Seconds until an unanswered prompt is denied. */
    askTimeout: z.int().min(5).max(86_400),
    notifications: z.boolean(),
    welcomed: z.boolean(),
  });
/** `remotes` is by name, and changed through `remotes.add` and `remotes.remove`. */
export type Settings = z.infer<ReturnType<typeof settingsSchema>> & { remotes: Record<string, Remote> };

export const DEFAULT_SETTINGS: Settings = {
  theme: 'system',
  terminalFont: '',
  terminalFontSize: 13,
  editor: '',
  backend: null,
  workspace: 'live',
  askTimeout: 120,
  notifications: true,
  welcomed: false,
  remotes: {},
};

export const settingsMethods = {
  'settings.get': returning<Settings>()({}),
  'settings.set': returning<Settings>()(() => settingsSchema().partial().shape),
};
