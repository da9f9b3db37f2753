// The browser, and a workspace with its server, its page and its command line.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

export const DESKTOP = { width: 1440, height: 900 };
const PATIENCE_MS = 20_000;

export function launch(folder) {
  const names = process.env.CHROMIUM
    ? [process.env.CHROMIUM]
    : ["chromium", "chromium-browser", "google-chrome"];
  const folders = (process.env.PATH ?? "").split(delimiter);
  const executablePath = names.flatMap((name) => folders.map((path) => resolve(path, name))).find(existsSync);
  assert(executablePath, `none of ${names.join(", ")} is on the PATH; install Chromium, or set CHROMIUM`);
  const { chromium } = createRequire(resolve(folder, "package.json"))("playwright-core");
  const off = ["gpu", "quic", "background-networking", "component-update", "sync"];
  return chromium.launch({
    executablePath,
    args: ["--no-first-run", ...off.map((name) => `--disable-${name}`)],
  });
}

export class Workspace {
  /** Console errors, page errors and requests that tried to leave. */
  problems = [];

  constructor(binary, name, screenshots) {
    Object.assign(this, { binary: resolve(binary), name, screenshots });
  }

  async run(...args) {
    return (await promisify(execFile)(this.binary, ["-w", this.name, ...args], { cwd: homedir() })).stdout;
  }

  async json(...args) {
    return JSON.parse(await this.run("--json", ...args));
  }

  async open(browser) {
    const args = ["-w", this.name, "dashboard", "--port", "0", "--no-open"];
    this.server = spawn(this.binary, args, { cwd: homedir(), stdio: ["ignore", "pipe", "inherit"] });
    this.ended = once(this.server, "exit");
    this.address = (await createInterface(this.server.stdout)[Symbol.asyncIterator]().next()).value;
    assert.match(this.address ?? "", /^http:\/\/127\.0\.0\.1:/, "the server printed no address");
    const context = await browser.newContext({ viewport: DESKTOP, colorScheme: "light" });
    context.setDefaultTimeout(PATIENCE_MS);
    await context.route(
      (url) => url.hostname !== "127.0.0.1",
      (route) => {
        this.problems.push(`a request to ${route.request().url()}`);
        return route.abort();
      },
    );
    this.page = await context.newPage();
    this.page.on("console", (message) => message.type() === "error" && this.problems.push(message.text()));
    this.page.on("pageerror", (error) => this.problems.push(error.stack));
    this.main = this.page.getByRole("main");
    this.drawer = this.page.getByRole("complementary", { name: "Memory" });
  }

  async stop() {
    this.server?.kill();
    await this.ended;
  }

  /** Goes to `view?filters`, and waits until it is drawn. */
  async visit(place) {
    await this.page.goto(`${this.address}#/${place}`);
    await this.page.locator(`main[data-view="${place.split("?")[0]}"][aria-busy=false]`).waitFor();
    await this.page.waitForFunction(() => !document.querySelector("[aria-busy=true]"));
    assert.deepEqual(await this.page.locator(".failure").allTextContents(), [], place);
  }

  /** Does `act`, and waits for the reply to the edit that it causes. */
  async edit(operation, act) {
    const isEdit = (response) => new URL(response.url()).pathname.endsWith(`/api/${operation}`);
    const [response] = await Promise.all([this.page.waitForResponse(isEdit), act()]);
    const reply = await response.json();
    assert.equal(reply.error, undefined);
    return reply.result;
  }

  /** Clicks a button that makes an edit. */
  press(scope, name, operation) {
    return this.edit(operation, () => button(scope, name).click());
  }

  async screenshot(name) {
    if (this.screenshots)
      await this.page.screenshot({ path: join(this.screenshots, `${this.name}-${name}.png`) });
  }
}

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });

export const sees = (scope, text) => scope.getByText(text).first().waitFor();

export const hasFocus = (locator) => locator.and(locator.page().locator(":focus")).waitFor();

export async function assertFits({ page }, place) {
  const overflowing = await page.$$eval("html, #top, main, #drawer, .card, .scroll, .detail", (all) =>
    all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.className || one.tagName),
  );
  assert.deepEqual(overflowing, [], `${place} overflows sideways`);
}
