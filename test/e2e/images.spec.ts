import { createServer, type AddressInfo } from 'node:net';
import { expect, test } from '../support/e2e.ts';
import { busybox, imageArchive } from '../support/images.ts';

test(
  'New box runs on an image and remembers it, and Disk removes it',
  { tag: '@slow' },
  async ({ open, project, machine }) => {
    const archive = imageArchive(machine, { layers: [busybox()] });
    const config = { image: 'example.com/base:1', privileged: true, postCreateCommand: 'npm ci', forwardPorts: [3000] };
    await project.gitInit({ '.devcontainer/devcontainer.json': JSON.stringify(config, null, 2) });
    const window = await open();
    const { page } = window;
    const photograph = async (name: string) => {
      for (const colorScheme of ['light', 'dark'] as const) {
        await page.emulateMedia({ colorScheme });
        await page.screenshot({ path: `test-results/images-${name}-${colorScheme}.png`, animations: 'disabled' });
      }
    };
    await window.willChoose({ path: project.path });
    await window.button('Choose a folder…').click();
    await page.getByText('Command', { exact: true }).click();
    await page
      .getByRole('textbox', { name: 'Command to run' })
      .fill('sudo touch /etc/made && echo on $(cat /etc/flavour)');

    await page.getByText('Dev container', { exact: true }).click();
    await window.button('Read and approve…').click();
    await expect(page.getByRole('dialog')).toContainText('Left out: privileged');
    await photograph('approval');
    await window.button('Approve').click();
    await expect(window.button('Read and approve…')).toHaveCount(0);

    await page.getByText('Image', { exact: true }).click();
    await page.getByRole('textbox', { name: 'Image' }).fill(archive);
    await expect(page.getByText(/^Runs on .*\.tar/)).toBeVisible();
    await photograph('new-box');
    await window.button('Run').click();
    await expect(window.terminal).toContainText('on busybox');
    await expect(page.locator('header.page-head')).toContainText(/image-\w+\.tar/);
    await expect.poll(async () => (await machine.json(['project', 'show']))[0].image).toBe(archive);

    await page.getByText('Settings', { exact: true }).first().click();
    await page.getByRole('tab', { name: 'Disk' }).click();
    await expect(page.getByText(/image-\w+\.tar/)).toBeVisible();
    await photograph('disk');
    await window.button('Remove…').click();
    await window.button('Remove').click();
    await expect(page.getByText('No images')).toBeVisible();
  },
);

test(
  'a box that tries sudo is offered an image, whose pull can be watched and cancelled',
  { tag: '@slow' },
  async ({ open, machine }) => {
    await machine.project.gitInit({ 'README.md': 'A project\n' });
    const silent = createServer((socket) => socket.on('error', () => {}).resume());
    await new Promise<void>((listening) => silent.listen(0, '127.0.0.1', listening));
    machine.defer(() => void silent.close());
    const window = await open();
    const { page } = window;
    await window.run('sudo true');
    await expect(window.button('Choose an image')).toBeVisible();
    await window.screenshot('images-offer');
    await window.button('Choose an image').click();
    const field = page.getByRole('textbox', { name: 'Image' });
    await expect(field).toHaveValue('debian:12');

    await field.fill(`127.0.0.1:${(silent.address() as AddressInfo).port}/slow:1`);
    await page.locator('.new-box').getByText('Shell', { exact: true }).click();
    await window.button('Run').click();
    await expect(page.locator('.new-box-foot')).toContainText('Pulling the image');
    await expect(page.getByRole('radio', { name: 'Live' })).toBeChecked();
    await window.screenshot('images-pulling');
    await window.button('Cancel').click();
    await expect(page.getByRole('alert')).toContainText('stopped before it had started');
    expect(await machine.json(['project', 'show'])).toMatchObject([{ image: null }]);
  },
);

test(
  'what a draft installed is shown beside its changes, and kept only when asked',
  { tag: '@slow' },
  async ({ open, machine, box }) => {
    await machine.ok(['project', 'image', imageArchive(machine, { layers: [busybox()] })]);
    const window = await open();
    await window.run('echo installed > /etc/tool; echo work > file', { workspace: 'draft' });
    await window.tab(/Changes/);
    await expect(window.button('Keep for the project…')).toBeEnabled();
    await window.screenshot('images-draft');
    expect((await box.sh('cat /etc/tool')).stdout).toBe('');
    await window.button('Keep for the project…').click();
    await window.screenshot('images-keep');
    await window.button('Keep').click();
    await expect(window.page.getByText('The project now has what the draft installed.')).toBeVisible();
    await expect(window.button('Keep for the project…')).toHaveCount(0);
    expect((await box.sh('cat /etc/tool')).stdout).toBe('installed\n');

    await window.go('Settings');
    await window.tab('Disk');
    await expect(window.page.getByText('Used by 1 project')).toBeVisible();
    await machine.ok(['reset']);
    await window.button('Prune images…').click();
    await window.button('Prune').click();
    await expect(window.page.getByText('No images')).toBeVisible();
  },
);
