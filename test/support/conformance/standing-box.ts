import { randomBytes } from 'node:crypto';
import { expect } from 'vitest';
import type { ConformanceTest } from './index.ts';

export function standingBox(test: ConformanceTest) {
  test("the SDK's box runs commands, forks and applies, or is refused", async ({ subject, machine, project }) => {
    await project.write('kept.txt', 'kept');
    await project.write('old/gone.txt', 'gone');
    const vitrine = await machine.sdk();
    const options = { ...subject.options, project: project.path, workspace: 'draft' };
    if (!subject.traits.exec) {
      await expect(vitrine.create(options)).rejects.toMatchObject({ code: 'unavailable' });
      return;
    }
    const bytes = randomBytes(300_000);
    const box = await vitrine.create(options);
    await box.writeFile('new/data.bin', bytes);
    expect(await box.exec(['sh', '-c', 'rm -r old; mkdir old; exit 3'])).toMatchObject({ exitCode: 3, boxId: box.id });
    const twin = await box.fork();
    await box.writeFile('first.txt', 'only here');
    await twin.writeFile('second.txt', 'only there');
    expect((await twin.readFile('new/data.bin')).equals(bytes)).toBe(true);
    expect((await twin.exec(['ls', '.', 'old'])).stdout).toBe('.:\nkept.txt\nnew\nold\nsecond.txt\n\nold:\n');
    const changed = async (each: typeof box) => (await each.diff()).map(({ path }: { path: string }) => path).sort();
    expect(await changed(box)).toEqual(['first.txt', 'new/data.bin', 'old/gone.txt']);
    await box.destroy();
    expect(await changed(twin)).toEqual(['new/data.bin', 'old/gone.txt', 'second.txt']);
    await twin.apply();
    await twin.destroy();
    expect([await project.list(), await project.list('old')]).toEqual([['kept.txt', 'new', 'old', 'second.txt'], []]);
    expect(await vitrine.ls()).toEqual([]);
  });
}
