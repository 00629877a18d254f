import type { Client } from '../../contract/api.ts';
import { unheeded } from '../../control/follow.ts';
import { CardDialog, WaitingCards } from './cards.ts';
import { DialogScreen, FULL_SCREEN, LEAVE_FULL_SCREEN } from './dialog.ts';
import { setRawMode, terminalSize } from './raw-mode.ts';

/** Draws the cards that a box's launch waits on, until `started` aborts. No box has the terminal yet, so each opens at once. */
export async function showLaunchCards(client: Client, box: string, started: AbortSignal): Promise<void> {
  const cards = new WaitingCards((await client.call('boxes.get', { box })).name);
  let open: DialogScreen | null = null;
  const input = (data: Buffer): void => open?.input(data);
  const draw = (): void => {
    const size = terminalSize();
    if (open && size) process.stdout.write(open.draw(size));
  };
  const close = (): void => {
    if (!open) return;
    open = null;
    process.stdout.off('resize', draw).write(`${LEAVE_FULL_SCREEN}\x1b[?25h`);
    process.stdin.off('data', input).pause();
    setRawMode(false);
  };
  // Nothing could open the card again, so the launch would only sit until its time was up.
  const leave = (): void => {
    close();
    if (cards.list()[0]?.held) unheeded(client.call('boxes.stop', { box }));
  };
  started.addEventListener('abort', close);
  await cards.follow(client, box, (isNew) => {
    if (open) return open.dialog.refresh?.();
    if (!isNew || started.aborted || !cards.list()[0]?.held) return;
    open = new DialogScreen(new CardDialog(client, cards, { draw, close: leave }, 'Cancel the launch'));
    setRawMode(true);
    process.stdin.on('data', input).resume();
    process.stdout.on('resize', draw).write(FULL_SCREEN);
    draw();
  });
}
