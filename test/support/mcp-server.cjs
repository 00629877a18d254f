// Just enough of an MCP server: one tool, `whoami`. Run as a program, it speaks on standard input and output.
function answer({ id, method, params }, identity) {
  if (id === undefined) return null;
  const results = {
    initialize: {
      protocolVersion: params?.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: 'mock', version: '1' },
    },
    'tools/list': {
      tools: [{ name: 'whoami', description: 'Says who', inputSchema: { type: 'object', properties: {} } }],
    },
    'tools/call': { content: [{ type: 'text', text: identity }] },
  };
  const result = results[method];
  return { jsonrpc: '2.0', id, ...(result ? { result } : { error: { code: -32601, message: 'No such method' } }) };
}

module.exports = { answer };

if (require.main === module) {
  process
    .getBuiltinModule('node:readline')
    .createInterface({ input: process.stdin })
    .on('line', (line) => {
      const { TEAM = 'nobody', LOCAL_API_KEY } = process.env;
      const reply = answer(JSON.parse(line), `local server of ${TEAM}, ${LOCAL_API_KEY ? 'with' : 'without'} a key`);
      if (reply) console.log(JSON.stringify(reply));
    });
}
