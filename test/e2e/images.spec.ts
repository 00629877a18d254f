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
