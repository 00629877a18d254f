import { existsSync, mkdirSync, realpathSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { conformance } from '../support/conformance/index.ts';
import { debian, withPrograms } from '../support/debian.ts';
import { imageArchive } from '../support/images.ts';
import type { Machine } from '../support/machine.ts';

conformance('runc');

const KEPT = '/home/tester/conformance-image';

/** Unpacking takes seconds, so each test hands the image on to the next. */
async function onDebian(machine: Machine) {
  const [archive, images] = [`${KEPT}.tar`, join(machine.stateDir, 'images')];
  if (!existsSync(archive)) {
    const programs = ['/usr/bin/curl', '/usr/bin/git', '/usr/bin/make', realpathSync(process.execPath)];
    const layers = [...debian(), withPrograms(programs, ['/usr/share/git-core'])];
    // That Node would look for OpenSSL's settings where it was installed.
    renameSync(imageArchive(machine, { layers, config: { Env: ['OPENSSL_CONF=/dev/null'] } }), archive);
  }
  mkdirSync(dirname(images), { recursive: true, mode: 0o700 });
  if (existsSync(KEPT)) renameSync(KEPT, images);
  machine.defer(() => existsSync(images) && renameSync(images, KEPT));
  await machine.ok(['project', 'image', archive]);
  // The test may give the broker variables of its own.
  await machine.stopBroker();
}

conformance('bubblewrap', { prepare: onDebian, traits: { onImage: true } });
