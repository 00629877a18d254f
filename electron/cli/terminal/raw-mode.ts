import { spawnSync } from 'node:child_process';
import type { TerminalSize } from '../../contract/boxes.ts';

/** This process's terminal, where both its input and its output are one. */
export function terminalSize(): TerminalSize | null {
  if (!process.stdout.isTTY || !process.stdin.isTTY) return null;
  const fit = (count: number, otherwise: number): number => Math.min(count || otherwise, 1000);
  return { cols: fit(process.stdout.columns, 80), rows: fit(process.stdout.rows, 24) };
}

export function setRawMode(isRaw: boolean): void {
  process.stdin.setRawMode(isRaw);
  // Node's raw mode still turns a line feed into two characters, which moves a full-screen program's cursor.
  if (isRaw && process.platform !== 'win32')
    spawnSync('/bin/stty', ['-opost'], { stdio: ['inherit', 'ignore', 'ignore'], env: {} });
}
