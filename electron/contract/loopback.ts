/** As `URL` spells them, which writes an IPv4 address inside an IPv6 one in hexadecimal. */
const LOOPBACK = /^((.*\.)?localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::(1?|ffff:(0:0|7f\w\w:\w+))\])$/;

/** The port of an address that names the machine it is opened on. */
export function loopbackPort(url: URL | null): number | null {
  if (url === null || !LOOPBACK.test(url.hostname)) return null;
  return Number(url.port) || (url.protocol === 'https:' ? 443 : 80);
}
