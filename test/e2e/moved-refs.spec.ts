import { expect, test } from '../support/e2e.ts';

test('Changes lists the refs that a live box moved, and puts them back', async ({ open, project }) => {
  await project.gitInit({ a: '1\n' });
  project.git('branch', 'unpushed');
  project.git('tag', 'v1');
  const window = await open();
  const script =
    'git branch -D unpushed; git tag -d v1; echo 2 > a; git -c user.name=X -c user.email=x@y commit -am Two';
  const command = ['sh', '-c', script];
  await window.call('boxes.start', { cwd: project.path, name: 'b', profile: 'shell', command, detach: true });
  await window.showBox('b');
  await window.page.getByRole('tab', { name: /Changes/ }).click();
  const refs = window.page.getByRole('region', { name: 'Changes in git' });
  await expect(refs).toContainText(/branch mainmoved from.*branch unpushedlost.*tag v1lost/);
  await window.screenshot('moved-refs');
  await window.expectAccessible('moved-refs');

  await window.button('Put back branch unpushed').click();
  await expect(refs).toContainText('branch unpushedas it was before the box');
  expect([project.git('branch', '--list', 'unpushed'), project.git('tag')]).toEqual(['  unpushed\n', '']);
});
