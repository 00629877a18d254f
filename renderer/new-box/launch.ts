import type { StartInput, TerminalSize } from '../../electron/contract/boxes.ts';
import { call, callShell } from '../broker.ts';
import { navigate, useNavigation } from '../navigation.ts';
import { useStore } from '../store.ts';
import { themeVariables } from '../terminal/appearance.ts';
import { attempt } from '../ui/index.ts';

/** Close to what the pane will measure, so that the program's first screen needs no redrawing. */
function likelySize(): TerminalSize {
  const { terminalFontSize } = useStore.getState().settings;
  const within = (least: number, value: number): number => Math.min(1000, Math.max(least, Math.floor(value)));
  return {
    cols: within(40, (innerWidth * 0.59 - 60) / (terminalFontSize * 0.61)),
    rows: within(12, (innerHeight - 125) / (terminalFontSize * 1.35)),
  };
}

/** Detached, because closing or reloading the window ends its session. */
export function windowOptions(): Pick<StartInput, 'detach' | 'env' | 'terminal'> {
  return { detach: true, env: themeVariables(), terminal: likelySize() };
}

export async function launch(input: StartInput, forks = 1, tasks: string[] = []): Promise<void> {
  const from = useNavigation.getState().view;
  const started =
    forks > 1
      ? call('forks.start', { ...input, ...windowOptions(), count: forks, tasks })
      : call('boxes.start', { ...input, ...windowOptions() });
  const result = await started;
  if (!useStore.getState().settings.welcomed) attempt(call('settings.set', { welcomed: true }));
  // A slow start must not pull the person away from wherever they have gone since.
  if (useNavigation.getState().view === from)
    navigate('id' in result ? { page: 'box', box: result.id } : { page: 'wall' });
}

export const isDemo = (project: string): boolean => /[\\/]vitrine-demo[\\/]demo$/.test(project);

export async function runDemo(): Promise<void> {
  const { project, command } = await callShell('shell.prepareDemo', {});
  await launch({ cwd: project, project, command, profile: 'shell' });
}
