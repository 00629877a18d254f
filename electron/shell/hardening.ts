import { app, protocol, session } from 'electron';
import { readFile } from 'node:fs/promises';
import { builtFile } from '../system/installation.ts';

export const APP_ORIGIN = 'app://vitrine';
export const PAGE_URL = `${APP_ORIGIN}/index.html`;

const FONTS = ['noto-sans-symbols-symbols-400-normal.woff2', 'noto-sans-symbols-2-symbols-400-normal.woff2'];

/** Whole URLs: no part of a request ever becomes a path. */
const ASSETS = new Map<string, { file: string; type: string }>([
  [PAGE_URL, { file: 'renderer/index.html', type: 'text/html' }],
  [`${APP_ORIGIN}/main.js`, { file: 'renderer/main.js', type: 'text/javascript' }],
  [`${APP_ORIGIN}/main.css`, { file: 'renderer/main.css', type: 'text/css' }],
  ...FONTS.map((name) => [`${APP_ORIGIN}/${name}`, { file: `renderer/${name}`, type: 'font/woff2' }] as const),
]);

const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  // xterm writes style elements.
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self' data:",
  "font-src 'self'",
  "connect-src 'none'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ');

async function serveAsset({ url, method }: Request): Promise<Response> {
  const asset = ASSETS.get(url);
  if (!asset || method !== 'GET') return new Response(null, { status: 404 });
  return new Response(await readFile(builtFile(asset.file)), {
    headers: {
      'content-type': `${asset.type}; charset=utf-8`,
      'content-security-policy': CONTENT_SECURITY_POLICY,
      'x-content-type-options': 'nosniff',
    },
  });
}

/** The page draws hostile text, so it can load its own few files and reach nothing else. */
export function harden(): void {
  protocol.handle('app', serveAsset);

  const { defaultSession } = session;
  defaultSession.setPermissionRequestHandler((_contents, _permission, grant) => grant(false));
  defaultSession.setPermissionCheckHandler(() => false);
  defaultSession.setDevicePermissionHandler(() => false);
  // The spelling checker would download dictionaries.
  defaultSession.setSpellCheckerEnabled(false);
  defaultSession.setSpellCheckerLanguages([]);
  defaultSession.on('will-download', (event) => event.preventDefault());
  defaultSession.webRequest.onBeforeRequest(({ url }, respond) => {
    respond({ cancel: !ASSETS.has(url) && !(url.startsWith('devtools://') && !app.isPackaged) });
  });

  app.on('web-contents-created', (_event, contents) => {
    contents.on('will-frame-navigate', (event) => event.preventDefault());
    contents.on('will-navigate', (event) => event.preventDefault());
    contents.on('will-redirect', (event) => event.preventDefault());
    contents.on('will-attach-webview', (event) => event.preventDefault());
    contents.setWindowOpenHandler(() => ({ action: 'deny' }));
  });
}
