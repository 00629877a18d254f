import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { messageOf } from '../../contract/errors.ts';
import { MOST_GIVEN_BYTES } from '../../contract/paste.ts';
import { formatBytes, reveal } from '../../contract/text.ts';
import { bold, keyRow } from './card-text.ts';
import type { Dialog, DialogHost } from './dialog.ts';

const READ_MS = 3000;
const PNG = Buffer.from('\x89PNG', 'latin1');
/** Never the person's `PATH`, which may lead into the project, where the box can write. */
const FOLDERS = ['/usr/bin', '/usr/local/bin', '/run/current-system/sw/bin'];
const WINDOWS_SCRIPT =
  'Add-Type -A System.Windows.Forms; $o = New-Object IO.MemoryStream; ' +
  "[Windows.Forms.Clipboard]::GetImage().Save($o, 'Png'); [BitConverter]::ToString($o.ToArray()) -replace '-'";

/** The commands that may print the clipboard's picture here, and whether they print it in hexadecimal. */
function readers(): { command: string[]; isHex?: true }[] {
  if (process.platform === 'darwin')
    return [{ command: ['/usr/bin/osascript', '-e', 'the clipboard as «class PNGf»'], isHex: true }];
  if (process.platform === 'win32') {
    const shell = `${process.env.SystemRoot ?? 'C:\\Windows'}\\System32\\WindowsPowerShell\\v1.0\\powershell.exe`;
    return [{ command: [shell, '-NoProfile', '-Sta', '-Command', WINDOWS_SCRIPT], isHex: true }];
  }
  const { WAYLAND_DISPLAY, DISPLAY } = process.env;
  return FOLDERS.flatMap((folder) => [
    ...(WAYLAND_DISPLAY ? [{ command: [`${folder}/wl-paste`, '--type', 'image/png'] }] : []),
    ...(DISPLAY ? [{ command: [`${folder}/xclip`, '-selection', 'clipboard', '-o', '-t', 'image/png'] }] : []),
  ]);
}

/** The picture on this machine's clipboard, `too-large`, or null where it holds none. */
export async function clipboardPicture(): Promise<Buffer | 'too-large' | null> {
  for (const { command, isHex } of readers()) {
    const [program = '', ...args] = command;
    try {
      const options = { encoding: 'buffer', timeout: READ_MS, maxBuffer: MOST_GIVEN_BYTES * (isHex ? 2 : 1) } as const;
      const { stdout } = await promisify(execFile)(program, args, options);
      const picture = isHex ? Buffer.from(/[\dA-F]{16,}/.exec(stdout.toString())?.[0] ?? '', 'hex') : stdout;
      if (picture.subarray(0, PNG.length).equals(PNG)) return picture;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') return 'too-large';
    }
  }
  return null;
}

/** Asks before the picture goes to the box: Ctrl-V means other things too, and the person cannot see the clipboard. */
export class ClipboardDialog implements Dialog {
  readonly subject = 'clipboard';
  readonly #host: DialogHost;
  readonly #question: string;
  #give: (() => Promise<void>) | null;
  #problem = '';

  constructor(
    host: DialogHost,
    name: string,
    picture: Buffer | 'too-large' | null,
    give: (picture: Buffer) => Promise<void>,
  ) {
    this.#host = host;
    this.#give = picture === 'too-large' || picture === null ? null : () => give(picture);
    if (picture === null) this.#question = 'There is no picture on your clipboard.';
    else if (picture === 'too-large')
      this.#question = `The picture on your clipboard is over the limit of ${formatBytes(MOST_GIVEN_BYTES)}.`;
    else this.#question = `Give ${reveal(name)} the picture on your clipboard (${formatBytes(picture.length)})?`;
  }

  view(): ReturnType<Dialog['view']> {
    const note = this.#give
      ? 'It gets this one picture. If an agent reads it, its model’s provider will see it.'
      : this.#problem;
    return { body: [bold(this.#question), note], keys: keyRow({ a: this.#give !== null && 'Give it', Esc: 'Cancel' }) };
  }

  press(key: string, hasBeenSeen: boolean): void {
    const give = this.#give;
    if (key === 'escape' || key === 'd') this.#host.close();
    if (key !== 'a' || !hasBeenSeen || !give) return;
    this.#give = null;
    give().then(
      () => this.#host.close(),
      (error: unknown) => {
        this.#problem = reveal(messageOf(error));
        this.#host.draw();
      },
    );
  }
}
