/* Opens a file in Chromium, and fails if the page throws, complains or asks for anything else. */
const assert = require("node:assert/strict");
const { execSync } = require("node:child_process");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const OFFLINE = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

module.exports = async function inBrowser(file, use) {
  const executablePath = execSync("command -v chromium").toString().trim();
  const browser = await chromium.launch({ executablePath, args: OFFLINE });
  const url = pathToFileURL(file).href;
  const faults = [];
  try {
    const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, offline: true });
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("request", (request) => request.url() === url || faults.push(request.url()));
    await page.goto(url);
    await use(page);
  } finally {
    await browser.close();
    assert.deepEqual(faults, []);
  }
};
