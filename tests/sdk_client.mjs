// Relays between a test and an MCP server through the official SDK.
// Usage: node sdk_client.mjs FOLDER_WITH_THE_SDK (PROGRAM ARGUMENT... | URL TOKEN)
// It prints the tool list, and then a result for each line of {name, arguments} on stdin.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [folder, command, ...args] = process.argv.slice(2);
const load = createRequire(`${folder}/`);
const { Client } = load("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = load("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = load("@modelcontextprotocol/sdk/client/streamableHttp.js");

const client = new Client({ name: "test", version: "0" });
const requestInit = { headers: { authorization: `Bearer ${args[0]}` } };
await client.connect(
  command.startsWith("http://")
    ? new StreamableHTTPClientTransport(new URL(command), { requestInit })
    : new StdioClientTransport({ command, args, env: process.env }),
);
console.log(JSON.stringify(await client.listTools()));
for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await client.callTool(JSON.parse(line))));
}
await client.close();
