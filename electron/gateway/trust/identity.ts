/** A private key and its certificate, as PEM. */
export interface Identity {
  key: string;
  cert: string;
}

export const LEAF_LIFE_MS = 30 * 86_400_000;
