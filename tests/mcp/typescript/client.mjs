// Calls every tool through the official TypeScript client, and prints what came back as JSON.
// Its arguments are a command that serves stdio, or a URL and a key.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "typescript-client", version: "1.0.0" });
await client.connect(
  command.startsWith("http://")
    ? new StreamableHTTPClientTransport(new URL(command), {
        requestInit: { headers: { Authorization: `Bearer ${args[0]}` } },
      })
    : new StdioClientTransport({ command, args, env: process.env }),
);

const replies = {};
async function call(name, parameters, label = name) {
  replies[label] = await client.callTool({ name, arguments: parameters });
  return replies[label].structuredContent;
}

const fact = { topic: "jobs", factKey: "queue.backend" };
const first = await call("memory_add", { ...fact, text: "Jobs go through Redis.", factValue: "Redis" });
const imported = await call("memory_import", {
  records: [{ ...fact, text: "Jobs go through RabbitMQ.", factValue: "RabbitMQ" }],
});
await call("memory_recall", { query: "jobs" });
await call("memory_inspect", { recordId: first.recordId });
await call("memory_merge", { topic: "jobs" });
await call("memory_resolve", {
  conflictId: imported.conflicts[0].id,
  chosenRecordId: first.recordId,
  rationale: "It already runs.",
});
await call("memory_export", {});
await call("memory_forget", { recordId: imported.recordIds[0] });
await call("usage_report", { reports: [{ generationId: "gen-1" }] });
await call("memory_add", { txt: "misspelt" }, "refusal");

const { tools } = await client.listTools();
const briefing = await client.readResource({ uri: "teamlore://briefing" });
await client.close();
console.log(JSON.stringify({ tools, replies, briefing }));
