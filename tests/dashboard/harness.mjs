// The browser, and a workspace with its server, its page and its command line.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { basename, delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

export const DESKTOP = { width: 1440, height: 900 };
export const PHONE = { width: 390, height: 800 };
const PATIENCE_MS = 45_000;
/** The page takes two clicks on one spot within half a second for a double click. */
const DOUBLE_CLICK_MS = 550;
const PROGRAMS = {
  chromium: ["chromium", "chromium-browser", "google-chrome"],
  firefox: ["firefox-esr", "firefox"],
};

export const moduleOf = ({ modules }, name) => createRequire(resolve(modules, "package.json"))(name);

export function launch(name, setting) {
  const variable = name.toUpperCase();
  const names = process.env[variable] ? [process.env[variable]] : PROGRAMS[name];
  const folders = (process.env.PATH ?? "").split(delimiter);
  const executablePath = names.flatMap((name) => folders.map((path) => resolve(path, name))).find(existsSync);
  assert(executablePath, `none of ${names.join(", ")} is on the PATH; install it, or set ${variable}`);
  const off = ["gpu", "quic", "background-networking", "component-update", "sync"].map(
    (name) => `--disable-${name}`,
  );
  // That channel drives an ordinary Firefox, over WebDriver BiDi.
  const options = name === "firefox" ? { channel: "moz-firefox" } : { args: ["--no-first-run", ...off] };
  return moduleOf(setting, "playwright-core")[name].launch({ executablePath, ...options });
}

/** A folder that is a project of its own, with the command line and the hooks as they run there. */
class Project {
  constructor(workspace, folder) {
    mkdirSync(folder, { recursive: true });
    Object.assign(this, { workspace, folder: realpathSync(folder), name: basename(folder) });
    this.query = `project=${encodeURIComponent(`path:${this.folder}`)}`;
  }

  async feed(input, ...args) {
    const { binary, name, env } = this.workspace;
    const options = { cwd: this.folder, env, maxBuffer: 1 << 26 };
    const running = promisify(execFile)(binary, [...args, "-w", name], options);
    running.child.stdin.on("error", () => {}).end(input);
    return (await running).stdout;
  }

  run = (...args) => this.feed("", ...args);

  json = async (...args) => JSON.parse(await this.run("--json", ...args));

  /** Stores memories as the user's own, in this project unless they name another. */
  async import(memories) {
    const lines = memories.map((memory) => JSON.stringify({ kind: "fact", project: this.folder, ...memory }));
    const file = join(mkdtempSync(join(homedir(), "import-")), "memories.jsonl");
    writeFileSync(file, lines.join("\n"));
    await this.run("import", "jsonl", file, "--trust");
  }

  /** Returns what the hook gave the model. */
  async hook(name, session_id, fields = {}) {
    const printed = await this.feed(
      JSON.stringify({ session_id, cwd: this.folder, ...fields }),
      "hook",
      name,
    );
    const reply = JSON.parse(printed || "{}").hookSpecificOutput;
    return reply?.additionalContext ?? reply?.permissionDecisionReason ?? "";
  }

  /** Opens a view of this project. */
  visit = (place) => this.workspace.visit(`${place}${place.includes("?") ? "&" : "?"}${this.query}`);
}

export class Workspace {
  /** Console errors, page errors and requests that tried to leave. */
  problems = [];
  /** What a check has asked to be done after it, whether it passes or not. */
  afterwards = [];
  env = process.env;
  pressedAt = 0;

  constructor(name, setting, folder = homedir()) {
    Object.assign(this, { name, setting, binary: resolve(setting.binary) });
    this.home = new Project(this, folder);
    Object.assign(this, { run: this.home.run, json: this.home.json });
  }

  projectAt = (folder) => new Project(this, folder);

  /** A project that no other check has used. */
  project = (name) => this.projectAt(mkdtempSync(join(homedir(), `${name}-`)));

  /** Changes a setting until the check ends. */
  async set(key, value, ...flags) {
    this.afterwards.push(() => this.run("config", "reset", key, ...flags));
    await this.run("config", "set", key, String(value), ...flags);
  }

  async tidyUp() {
    for (const step of this.afterwards.splice(0).reverse()) await step();
    this.problems = [];
    // A page that is left open would go on drawing, and would ask before it drops a form.
    if (this.page && !this.page.isClosed() && this.page.url() !== "about:blank") await this.newPage();
  }

  async serve() {
    const args = ["-w", this.name, "dashboard", "--port", "0", "--no-open"];
    this.server = spawn(this.binary, args, {
      cwd: this.home.folder,
      env: this.env,
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.ended = once(this.server, "exit");
    this.address = (await createInterface(this.server.stdout)[Symbol.asyncIterator]().next()).value;
    assert.match(this.address ?? "", /^http:\/\/127\.0\.0\.1:/, "the server printed no address");
  }

  async open(browser) {
    if (!this.server) await this.serve();
    this.browser = browser;
    await this.newPage();
  }

  async newPage(options = {}) {
    await this.page
      ?.context()
      .close()
      .catch(() => {});
    const context = await this.browser.newContext({ viewport: DESKTOP, ...options });
    context.setDefaultTimeout(PATIENCE_MS);
    this.page = await context.newPage();
    this.page.on("request", (request) => {
      if (!request.url().startsWith(this.address)) this.problems.push(`a request to ${request.url()}`);
    });
    this.page.on("console", (message) => message.type() === "error" && this.problems.push(message.text()));
    this.page.on("pageerror", (error) => this.problems.push(error.stack));
    this.main = this.page.getByRole("main");
    this.drawer = this.page.getByRole("complementary", { name: "Memory" });
    this.toast = this.page.getByRole("status");
  }

  async stop() {
    this.server?.kill();
    await this.ended;
  }

  /** Waits until the page shows its address. */
  async settled() {
    await this.page.waitForFunction(
      () => document.querySelector("main[aria-busy=false]") && !document.querySelector("[aria-busy=true]"),
    );
  }

  /** Makes a write elsewhere, and waits until the page has drawn itself anew for it. */
  async disturb() {
    await this.settled();
    const isRead = (response) => response.url().includes("/api/projects");
    await Promise.all([
      this.page.waitForResponse(isRead),
      this.project("elsewhere").run("fact", "The tide has turned."),
    ]);
    await this.settled();
  }

  /** Goes to `view?filters`, and waits until it is drawn. */
  async visit(place) {
    await this.page.goto(`${this.address}#/${place}`);
    await this.page.locator(`main[data-view="${place.split("?")[0]}"]`).waitFor();
    await this.settled();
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

  /** Clicks a button, as a single click of its own. */
  async click(scope, name) {
    await sleep(Math.max(0, this.pressedAt + DOUBLE_CLICK_MS - Date.now()));
    await button(scope, name).click();
    this.pressedAt = Date.now();
  }

  /** Clicks a button that makes an edit, and waits until that shows. */
  async press(scope, name, operation) {
    const result = await this.edit(operation, () => this.click(scope, name));
    await this.toast.locator(".toast").waitFor();
    await this.settled();
    return result;
  }

  undo = () => this.press(this.toast, "Undo", "undo");

  async screenshot(name) {
    const folder = this.setting.screenshots;
    if (folder && this.page.url() !== "about:blank")
      await this.page.screenshot({ path: join(folder, `${this.name}-${name}.png`) });
  }
}

/** Repeats `test` until it passes, for what the page or a background process does in its own time. */
export async function eventually(test) {
  for (const end = Date.now() + PATIENCE_MS; ; await sleep(100)) {
    try {
      return await test();
    } catch (error) {
      if (Date.now() > end) throw error;
    }
  }
}

export const range = (count, make) => Array.from({ length: count }, (_, n) => make(n));

export const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString();

export const link = (scope, name) => scope.getByRole("link", { name, exact: true });

export const region = (scope, name) => scope.getByRole("region", { name, exact: true });

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });

export const sees = (scope, text) => scope.getByText(text).first().waitFor();

export const hasFocus = (locator) => locator.and(locator.page().locator(":focus")).waitFor();

export async function assertFits({ page }, place) {
  const overflowing = await page.$$eval("html, #top, main, #drawer, .card, .scroll, .detail", (all) =>
    all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.className || one.tagName),
  );
  assert.deepEqual(overflowing, [], `${place} overflows sideways`);
}
