import { expect, test } from 'vitest';
import { holdsSecret, withoutEvidentSecrets, withoutSecrets } from '../../electron/policy/secret-patterns.ts';

test.for([
  'curl -H "Authorization: Bearer hunter-2" https://ci.example',
  "curl -H 'X-Api-Key: hunter' https://ci.example",
  'curl -u ada:hunter https://ci.example',
  'notify --token hunter --quiet',
  'sshpass -p hunter ssh ci',
  'MYSQL_PWD=hunter mysql',
  'API_KEY_STAGING=hunter run',
  'notify --api-key=hunter',
  'SLACK_TOKEN="hunter" notify',
  'sh -c "DB_PASSWORD=hunter run"',
  `curl -d '{"token": "hunter"}' https://ci.example`,
  'https://mcp.example/sse?team=a&api_key=hunter',
  'https://mcp.example/sse?key=hunter',
  'postgres://ada:hunter@db.example/shop',
  'https://hooks.example/services/T0/B0/hunter0123456789abcdefgh',
  'echo ghp_hunterhunterhunterhunter',
])('the secret is taken out of %s', (text) => {
  expect(withoutSecrets(text)).not.toContain('hunter');
});

test.for([
  'npx -y @modelcontextprotocol/server-filesystem@2026.1.14 .',
  'curl -H "Authorization: Bearer $CI_TOKEN" http://localhost:8080/hook',
  'notify --token "${NOTIFY_TOKEN}" --token-file ~/.token --max-tokens 4096',
  'TOKEN=$(cat ~/.token) notify',
  '/nix/store/0c4e67cbd404cbf449350a3fb480eec0-jq/bin/jq -r .tool_input.command',
  'arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1b2c3d4e5f6a1b2c3d4e5f6',
  'docker run -i --rm -e GITHUB_TOKEN ghcr.io/github/github-mcp-server',
  'mail christophersmithson1985@example.com https://ourcompanyartifactory01.example',
  'sort --key 2 | git push -u origin main',
])('%s stays as it is', (text) => {
  expect(withoutSecrets(text)).toBe(text);
});

test('a deny rule that only speaks of secrets stays as it is', () => {
  for (const rule of [
    'Read(./secrets/**)',
    'Bash(gh auth token:*)',
    'Bash(docker run -u root:*)',
    'Bash(curl * Bearer *)',
  ]) {
    expect(withoutEvidentSecrets(rule)).toBe(rule);
  }
});

test('a variable is judged by its name and by its value', () => {
  expect(holdsSecret('LINEAR_KEY', 'hunter')).toBe(true);
  expect(holdsSecret('DATABASE_URL', 'postgres://ada:hunter@db/shop')).toBe(true);
  expect(holdsSecret('GITHUB_TOKEN', '${GITHUB_TOKEN}')).toBe(false);
  expect(holdsSecret('CLAUDE_CODE_MAX_OUTPUT_TOKENS', '32000')).toBe(false);
  expect(holdsSecret('GOOGLE_APPLICATION_CREDENTIALS', '/home/ada/key.json')).toBe(false);
  expect(holdsSecret('DATABASE_URL', 'postgres://localhost:5432/shop')).toBe(false);
});
