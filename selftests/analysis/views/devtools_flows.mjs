// SPDX-License-Identifier: GPL-2.0
// Usage: node devtools_flows.mjs DIR TRACE, where `scripts/tool.sh devtools` printed DIR.
// Prints OP_ID|REQUEST_ID for each flow that Chrome DevTools' trace model finds in a Perfetto export.
import { readFileSync } from 'node:fs';

const [tool, trace] = process.argv.slice(2);
const { Handlers } = await import(`${tool}/node_modules/@paulirish/trace_engine/models/trace/trace.js`);
const handler = Handlers.ModelHandlers.Flows;

handler.reset();
for (const event of JSON.parse(readFileSync(trace)).traceEvents)
	handler.handleEvent(event);
await handler.finalize();
for (const slices of handler.data().flows) {
	const argsOf = category => slices.find(slice => slice.cat === category).args;

	console.log(`${argsOf('vfs').op_id}|${argsOf('block').request_id}`);
}
