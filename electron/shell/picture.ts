import { clipboard } from 'electron';

/** Electron 44 replaced `readImage` with the web's way of reading a clipboard. */
interface EitherClipboard {
  readImage?: () => { isEmpty(): boolean; toPNG(): Buffer };
  read: () => Promise<{ types: string[]; getType(type: string): Promise<Blob> }[]>;
}

const PNG = 'image/png';

export async function clipboardPicture(): Promise<Uint8Array | null> {
  const either = clipboard as unknown as EitherClipboard;
  const image = either.readImage?.();
  if (image) return image.isEmpty() ? null : new Uint8Array(image.toPNG());
  const item = (await either.read()).find(({ types }) => types.includes(PNG));
  return item ? (await item.getType(PNG)).bytes() : null;
}
