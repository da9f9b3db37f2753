// Starts the native binary from this platform's package. Hooks name that binary and never come through here.

const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const manifest = require("./package.json");

const isWindows = process.platform === "win32";

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`pmb: ${message}`);
  process.exit(1);
}

/**
 * @param {string} carrier The name of a package with a binary.
 * @returns {string | undefined}
 */
function binaryIn(carrier) {
  try {
    return require.resolve(`${carrier}/bin/${isWindows ? "pmb.exe" : "pmb"}`);
  } catch {
    return undefined;
  }
}

/** @returns {boolean} */
function hasGlibc() {
  // Otherwise the report looks up the host name of each open socket.
  process.report.excludeNetwork = true;
  return Boolean(process.report.getReport().header.glibcVersionRuntime);
}

/** @returns {string} */
function findBinary() {
  const platform = `${process.platform}-${process.arch}`;
  const carrier = `${manifest.name}-${platform}`;
  if (!(carrier in manifest.optionalDependencies)) {
    fail(`there is no binary for ${platform}; build pmb with cargo`);
  }
  // Older package managers install the builds for both C libraries. That for musl is static, and runs on any Linux.
  const forMusl = `${carrier}-musl`;
  const needed = process.platform === "linux" && !hasGlibc() ? forMusl : carrier;
  return (
    binaryIn(needed) ??
    binaryIn(forMusl) ??
    fail(`the package ${needed} is missing; install again without --omit=optional`)
  );
}

/**
 * Runs the binary with this process's arguments and streams, and ends with its status.
 * @param {string} name The program name that the binary acts on.
 * @returns {void}
 */
function launch(name) {
  const binary = findBinary();
  const child = spawn(binary, process.argv.slice(2), { argv0: name, stdio: "inherit" });
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
    // On Windows the console tells the child too, and `kill` would give it no time to finish.
    process.on(signal, () => isWindows || child.kill(signal));
  }
  child.on("error", (error) => fail(`cannot start ${binary}: ${error.message}`));
  child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
}

module.exports = { launch };
